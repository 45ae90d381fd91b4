"""One learner among bots, in one game and in a vector of them.

python examples/gymnasium_loop.py
"""

import gymnasium


def one_game():
    env = gymnasium.make("fogstrike.envs:Defuse-v0", map="tiny", agent="ct_2", bots={"t": "rusher"})
    _, info = env.reset(seed=0)
    total, over = 0.0, False
    while not over:
        _, reward, terminated, truncated, info = env.step(env.action_space.sample(info["action_mask"]))
        total, over = total + reward, terminated or truncated
    print(f"ct_2 {'won' if info['is_success'] else 'lost'} ({env.unwrapped.reason}) and earned {total:.2f}")


def many_games():
    envs = gymnasium.make_vec("fogstrike.envs:Course-v0", num_envs=8, level=[1, 2, 3, 4])
    runner = envs.policy("scripted")
    observations, _ = envs.reset(seed=0)
    goals = 0
    for _ in range(200):
        observations, _, _, _, infos = envs.step(runner(observations))
        goals += infos["is_success"].sum()
    print(f"The scripted runner reached the goal {goals} times")


if __name__ == "__main__":
    one_game()
    many_games()
