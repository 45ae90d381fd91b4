"""A small game that knows nothing of fogstrike: metres, y up, yaw clockwise from +z, 60 frames a second.

Three raiders must plant a bomb on A or B, and three guards must stop them. A team is anything whose
`update` takes a frame, and gives each player a `velocity`, a `yaw`, `fire` and `interact`.
"""

import math
import random
from functools import cache
from types import SimpleNamespace

LEVEL = """\
#######################
#AAA...#..ggg..#...BBB#
#AAA...............BBB#
#......#.......#......#
#..##..####.####..##..#
#......#.......#......#
###..###..###..###..###
#......#.......#......#
#.....................#
#..##..#.......#..##..#
#......###..####......#
##..####.......####..##
#.....................#
#......#..rrr..#......#
#######################""".splitlines()
TILE, RADIUS, SPEED, FRAME = 2.0, 0.4, 5.5, 1 / 60
ROUND, FUSE, WORK = 50, 20, {"raiders": 3, "guards": 5}  # seconds
FLOOR = {(x, z): symbol for z, row in enumerate(LEVEL) for x, symbol in enumerate(row) if symbol != "#"}


def tile(x, z):
    return int(x // TILE), int(z // TILE)


def middle(spot):
    return (spot[0] + 0.5) * TILE, (spot[1] + 0.5) * TILE


def tiles(symbols):
    return [spot for spot, symbol in FLOOR.items() if symbol in symbols]


def look(player, x, z):
    """The turn from a player's facing to a point, and its distance."""
    bearing = math.degrees(math.atan2(x - player.x, z - player.z))
    return (bearing - player.yaw + 180) % 360 - 180, math.hypot(x - player.x, z - player.z)


def clear(a, b):
    count = int(math.hypot(b.x - a.x, b.z - a.z) * 2) + 1
    dx, dz = (b.x - a.x) / count, (b.z - a.z) / count
    return all(((a.x + k * dx) // TILE, (a.z + k * dz) // TILE) in FLOOR for k in range(count))


def fits(x, z):
    return all(tile(x + dx, z + dz) in FLOOR for dx in (-RADIUS, RADIUS) for dz in (-RADIUS, RADIUS))


class Round:
    """`rows` and `events` are its log."""

    def __init__(self, seed, raiders, guards):
        self.random, self.teams = random.Random(seed), {"raiders": raiders, "guards": guards}
        self.players = [
            SimpleNamespace(name=f"{side}-{index}", side=side, x=x, z=z, yaw=180.0 * (side == "raiders"))
            for side in self.teams
            for index, (x, z) in enumerate(map(middle, tiles(side[0])))
        ]
        for player in self.players:
            player.health, player.speed, player.work, player.shot_at = 100, 0.0, 0.0, -1.0
        self.carrier, self.bomb, self.planted_at, self.winner = self.players[0], None, None, None
        self.news = {side: {"deaths": [], "sounds": []} for side in self.teams}
        self.ticks, self.time, self.rows, self.events = 0, 0.0, [], []

    def play(self):
        for team in self.teams.values():
            team.reset()
        while not self.winner:
            commands = [one for side, team in self.teams.items() for one in team.update(**self.frame(side))]
            for player, command in self.random.sample(list(zip(self.players, commands, strict=True)), 6):
                if player.health > 0:
                    self.act(player, command)
            self.decide_winner()
            for one in self.players if self.ticks % 15 == 0 or self.winner else ():
                self.rows.append([self.time, one.name, one.side, one.x, 0, one.z, one.yaw, one.health])
            self.ticks, self.time = self.ticks + 1, (self.ticks + 1) * FRAME
        return self

    def living(self, side, of_it=True):
        return [one for one in self.players if one.health > 0 and (one.side == side) == of_it]

    def frame(self, side):
        """All that one side knows."""
        team, sightings = [one for one in self.players if one.side == side], []
        for other in self.living(side, of_it=False):
            facing = [one for one in self.living(side) if abs(look(one, other.x, other.z)[0]) < 45]
            if seen_by := [team.index(one) for one in facing if clear(one, other)]:
                sightings.append({"position": [other.x, 0, other.z, other.yaw], "seen_by": seen_by})
        if self.planted_at or (side == "raiders" and not self.carrier):
            bomb = {"state": "planted" if self.planted_at else "dropped", "position": self.bomb}
        else:
            bomb = {"state": "carried", "carrier": team.index(self.carrier)} if side == "raiders" else None
        news, self.news[side] = self.news[side], {"deaths": [], "sounds": []}
        teammates = [[one.x, 0, one.z, one.yaw] if one.health > 0 else None for one in team]
        return {"time": self.time, "teammates": teammates, "sightings": sightings, "bomb": bomb, **news}

    def act(self, player, command):
        player.yaw, at_bomb = command.yaw, self.bomb and look(player, *self.bomb[::2])[1] < 2.5
        on_site = player is self.carrier and FLOOR[tile(player.x, player.z)] in "AB"
        works = command.interact and (on_site or (player.side == "guards" and self.planted_at and at_bomb))
        player.work = player.work + FRAME if works else 0.0
        if player.work >= WORK[player.side] and on_site:
            self.carrier, self.bomb, self.planted_at = None, [player.x, 0, player.z], self.time
            self.events.append([self.time, "plant", player.name, ""])
        elif player.work >= WORK[player.side]:
            self.winner = "guards"
        elif player.side == "raiders" and at_bomb and not self.planted_at:
            self.carrier, self.bomb = player, None
        dx, _, dz = (0, 0, 0) if works else command.velocity
        player.speed = min(math.hypot(dx, dz), SPEED)
        reach = FRAME * player.speed / (math.hypot(dx, dz) or 1)
        player.x += dx * reach * fits(player.x + dx * reach, player.z)
        player.z += dz * reach * fits(player.x, player.z + dz * reach)
        if player.speed > 3.5 and self.ticks % 20 == 0:
            self.make_sound("footstep", player, self.living(player.side, of_it=False), 28)
        if command.fire and not works and self.time > player.shot_at + 0.12:
            self.shoot(player)

    def make_sound(self, kind, source, listeners, reach):
        for one in sorted(listeners, key=lambda one: look(one, source.x, source.z)[1])[:1]:
            turn, distance = look(one, source.x, source.z)
            sound = {"kind": kind, "listener": self.players.index(one) % 3, "distance": distance}
            if distance < reach:
                self.news[one.side]["sounds"].append(
                    sound | {"bearing": self.random.gauss(one.yaw + turn, 15)}
                )

    def shoot(self, player):
        player.shot_at, others = self.time, self.living(player.side, of_it=False)
        self.events.append([self.time, "shot", player.name, ""])
        self.make_sound("gunfire", player, others, 60)
        spread = self.random.gauss(0, 0.5 + 3 * player.speed / SPEED)
        for other in others:
            turn, distance = look(player, other.x, other.z)
            if abs(math.radians(turn + spread)) * distance < RADIUS and clear(player, other):
                other.health -= 25
                self.make_sound("hit", player, [other], math.inf)
                if other.health <= 0:
                    self.events.append([self.time, "kill", player.name, other.name])
                    self.news[player.side]["deaths"].append([other.x, 0, other.z])
                    if other is self.carrier:
                        self.carrier, self.bomb = None, [other.x, 0, other.z]
                return

    def decide_winner(self):
        if not self.living("guards") or (self.planted_at and self.time > self.planted_at + FUSE):
            self.winner = self.winner or "raiders"
        elif not self.planted_at and (self.time > ROUND or not self.living("raiders")):
            self.winner = "guards"


@cache
def steps_to(goal):
    steps, edge = {goal: 0}, [goal]
    for x, z in edge:
        for near in {(x + 1, z), (x - 1, z), (x, z + 1), (x, z - 1)} & FLOOR.keys() - steps.keys():
            steps[near] = steps[x, z] + 1
            edge.append(near)
    return steps


class SimpleBot:
    """The game's own. It patrols, goes for the bomb, and stops to shoot a quarter second after a sighting."""

    def __init__(self, side, seed):
        self.side, self.random = side, random.Random(seed)

    def reset(self):
        self.site = self.random.choice(tiles("AB"))
        self.minds = [
            SimpleNamespace(goal=self.random.choice(list(FLOOR)), calm_at=0, error=0) for _ in range(3)
        ]

    def update(self, time, teammates, sightings, bomb, **_):
        return [
            self.command(time, index, pose or [0] * 4, sightings, bomb or {})
            for index, pose in enumerate(teammates)
        ]

    def command(self, time, index, pose, sightings, bomb):
        me, mind, here = (
            SimpleNamespace(x=pose[0], z=pose[2], yaw=pose[3]),
            self.minds[index],
            tile(*pose[:3:2]),
        )
        seen = [look(me, *one["position"][:3:2]) for one in sightings if index in one["seen_by"]]
        mind.calm_at = mind.calm_at if seen else time
        if self.random.random() < 2 * FRAME:
            mind.error = self.random.gauss(0, 2.5)
        if "position" in bomb:
            mind.goal = tile(*bomb["position"][::2])
        elif here == mind.goal:
            mind.goal = self.site if self.side == "raiders" else self.random.choice(list(FLOOR)[:100])
        steps, velocity, turn = steps_to(mind.goal), [0, 0, 0], 0
        if fights := time > mind.calm_at + 0.25:
            turn = min(seen, key=lambda one: one[1])[0] + mind.error
        elif steps.get(here):
            ways = [(here[0] + dx, here[1] + dz) for dx, dz in ((1, 0), (-1, 0), (0, 1), (0, -1))]
            x, z = middle(
                min(ways, key=lambda spot: steps.get(spot, math.inf) + hash((spot, mind.goal, index)) % 7 / 7)
            )
            turn = look(me, x + mind.error / 8, z - mind.error / 8)[0]
            heading = math.radians(me.yaw + turn)
            velocity = [SPEED * math.sin(heading), 0, SPEED * math.cos(heading)]
        yaw = me.yaw + max(min(turn, 360 * FRAME), -360 * FRAME)
        return SimpleNamespace(
            velocity=velocity, yaw=yaw % 360, fire=fights and abs(turn) < 5, interact=not seen
        )
