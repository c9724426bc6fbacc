"""The method for calibrated cameras: it rebuilds the street's vehicles from their masks, and traces rays.

At each instant:

1. Each camera's masks are straightened and put on the positions' clock. Vehicle outlines are fitted to those
of all cameras at once, and followed with Kalman filters.

2. Each user is matched to a vehicle by position and speed. That vehicle's place replaces the GPS, and its
roof gives the antenna's height. A reported height helps the match, and is ignored once a quarter of them
disagree with the vehicles.

3. A small ray tracer proposes paths among the vehicles: up to three reflections, or one edge and one
reflection.

4. A network weighs the paths, and turns their directions into beam probabilities.

5. One head reads the direct path's clearance, with all vehicles moved on, at every horizon.
"""
