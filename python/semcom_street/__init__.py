"""A simulated street: SUMO moves the traffic, Sionna RT traces the paths and Mitsuba takes the pictures.

x runs along the street, y across it and z up, in metres. The array stands over the origin and faces +y.
"""
