"""The settings of scripted play."""

from typing import NamedTuple


class Tactics(NamedTuple):
    """Times are shares of the round's clock unless named otherwise; distances, of the playbook's scale."""

    # Attack
    earliest: float = 0.42  # the attack is set for a random time between these two
    latest: float = 0.72
    together: float = 0.7  # the probability that a player takes the team's main approach
    lurk: float = 0.4  # the probability that one of the others first probes another site
    quiet_from: float = 0.85  # the share of the way to the staging point after which they walk
    calm_seconds: float = 2.0  # without a sighting, before the carrier dares to plant
    hopeless: float = 2.5  # outnumbered by more than this, they save
    # Defence
    forward: float = 0.3  # the probability that a player starts at an outpost
    forward_until: float = 0.4  # on average
    alarm_range: float = 0.36  # a sighting this near a site is evidence of an attack
    sound_weight: float = 0.9  # a sighting weighs 1
    alarm: float = 2.0  # the evidence at which they rotate
    retake_margin: float = 2.5  # outnumbered by more than this, they save
    retake_seconds: float = 24.0  # with less to spare, they stop waiting for each other
    # Both
    attention_range: float = 5000.0  # world units
    attention_seconds: float = 15.0
    pistol_range: float = 1600.0  # world units; beyond it, a pistol is not worth stopping for
    gun_range: float = 3600.0  # likewise any other gun
    patience_seconds: float = 12.0  # in a stand-off, before going on
    careful_range: float = 400.0  # world units: nearer than this to a known opponent, they walk
    waiting_range: float = 1800.0  # and nearer than this, whoever has time on their side waits for them
    help_range: float = 1300.0  # world units: how far they go to join a teammate's fight
    throwing_range: float = 1800.0  # world units: a longer walk to a target is not worth a grenade
    eagerness: float = 1.0  # throws considered a second, with a target that calls for one
    idle_throws: float = 0.04  # and with none, at where opponents usually are
    # With a belief
    watch_mass: float = 0.015  # the threat that is worth looking towards
    careful_mass: float = 0.2  # and worth walking for, unheard and ready to shoot
    switch_margin: float = 0.5  # fewer defenders expected at another site, for T to go there instead
    expected_attackers: float = 1.6  # near a site by the forecast, for CT to rotate there
