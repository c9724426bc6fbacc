"""The options of the simulated channel. Each is passed on as the Distance Channel's argument of its name."""

import inspect
from typing import Any

import click

from semcom.cli.link.options import Decorator, Hertz, group

profile_options = group(
    click.option("--rician-k", "rician_k_db", type=float, metavar="DB", help="Simulated Rician fading."),
    click.option(
        "--profile",
        default="",
        metavar="NAME",
        help="Simulated echoes: rural-los, urban-los, urban-nlos, highway-los or highway-nlos.",
    ),
)

fading_options = group(
    click.option(
        "--doppler", "doppler_hz", type=Hertz(signed=True), default=0, help="Simulated Doppler shift."
    ),
    profile_options,
    click.option("--continuous-fading", is_flag=True, help="The fading carries on from burst to burst."),
    click.option(
        "--shadowing-time",
        "shadowing_time_s",
        type=float,
        default=0.0,
        metavar="S",
        help="The shadowing carries on too, with this correlation time.",
    ),
)

burst_interval_option = click.option(
    "--interval",
    "interval_s",
    type=float,
    default=0.1,
    metavar="S",
    help="Simulated seconds between bursts, for fading and shadowing that carry on.",
)


def ceiling_option(default: str = "the budget's") -> Decorator:
    """`default` is the help's word for what holds without it."""
    return click.option(
        "--snr-ceiling",
        "snr_ceiling_db",
        type=float,
        metavar="DB",
        help=f"The simulated radio's best SNR.  [default: {default}]",
    )


def offset_options(cfo: str = "0", ppm: float = 0.0) -> Decorator:
    """The offsets between two radios' oscillators, with these defaults."""
    return group(
        click.option(
            "--cfo", "cfo_hz", type=Hertz(signed=True), default=cfo, help="Simulated carrier offset."
        ),
        click.option("--ppm", "clock_ppm", type=float, default=ppm, help="Simulated sample clock offset."),
    )


def _complex(text: str) -> complex:
    try:
        return complex(str(text).lower().replace(" ", "").replace("i", "j"))
    except ValueError:
        raise ValueError(f"{text!r} is no complex number: write it as 0.10+0.08j") from None


def _number(flag: str, name: str, metavar: str, help_text: str) -> Decorator:
    return click.option(flag, name, type=float, metavar=metavar, help=help_text)


hardware_options = group(
    click.option(
        "--hardware",
        metavar="FILE",
        help="A simulated transmitter, as `link calibrate` fits it. The options below replace its values.",
    ),
    _number(
        "--backoff", "backoff_db", "DB", "A simulated amplifier: its saturation power over the mean input."
    ),
    _number("--smoothness", "smoothness", "P", "Of that amplifier, as Rapp's p.  [default: 2]"),
    _number("--am-pm", "am_pm_deg", "DEG", "The phase shift that its strongest samples approach."),
    _number("--iq-gain", "iq_gain_db", "DB", "Simulated IQ gain imbalance."),
    _number("--iq-phase", "iq_phase_deg", "DEG", "Simulated IQ phase imbalance."),
    click.option(
        "--iq-image", type=_complex, metavar="A+Bj", help="In place of those two, the image's weight."
    ),
    click.option("--linewidth", "linewidth_hz", type=Hertz(), help="Of a simulated free-running oscillator."),
    _number(
        "--phase-noise", "phase_noise_deg", "DEG", "The RMS phase noise of a simulated locked oscillator."
    ),
    click.option(
        "--phase-noise-bandwidth",
        "phase_noise_bandwidth_hz",
        type=Hertz(),
        help="Up to which that noise is flat.  [default: 10k]",
    ),
)

equal_peak_option = click.option(
    "--equal-peak",
    "peak_db",
    type=click.FloatRange(-20, 14),
    metavar="DB",
    help="Compare at equal peak power: each burst's peak lies this far above the power that the SNR states.",
)

response_options = group(
    click.option(
        "--impulse-responses",
        metavar="X.npy",
        help="Measured channels to play, with a row of taps for each burst in turn.",
    ),
    click.option(
        "--response-rate", "response_rate_hz", type=Hertz(), help="Of their taps.  [default: the sample rate]"
    ),
)

channel_options = group(
    ceiling_option(),
    offset_options(),
    fading_options,
    response_options,
    hardware_options,
)


def gather_hardware(channel: dict[str, Any]) -> dict[str, Any]:
    """The values of `channel_options`, with those of the hardware as one `Hardware` under `hardware`."""
    from semcom.link.channel.hardware import Hardware

    own = inspect.signature(Hardware.of).parameters
    hardware = Hardware.of(**{name: channel[name] for name in own})
    return {name: value for name, value in channel.items() if name not in own} | {"hardware": hardware}
