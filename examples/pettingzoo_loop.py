"""Both of PettingZoo's APIs: `scripted` advises the attackers, and the defenders act at random.

python examples/pettingzoo_loop.py
"""

from fogstrike.envs import defuse_v0


def all_at_once():
    env = defuse_v0.parallel_env(map="tiny", belief="hsmm", record=True)
    attackers = env.policy("scripted", "t")
    observations, infos = env.reset(seed=0)
    while env.agents:
        actions = {agent: env.action_space(agent).sample(infos[agent]["action_mask"]) for agent in env.agents}
        observations, rewards, _, _, infos = env.step(actions | attackers(observations))
    (played,) = env.take_rounds()
    print(f"{played.sides[played.winner]} won by {played.reason}; t_0's last reward was {rewards['t_0']:.2f}")


def turn_by_turn():
    env = defuse_v0.env(map="tiny", bots={"t": "scripted"})
    env.reset(seed=0)
    for agent in env.agent_iter():
        _, reward, terminated, truncated, info = env.last()
        if terminated or truncated:
            print(f"{agent} ends {'alive' if info['alive'] else 'dead'}, with {reward:.2f}")
            env.step(None)
        else:
            env.step(env.action_space(agent).sample(info["action_mask"]))


if __name__ == "__main__":
    all_at_once()
    turn_by_turn()
