import torch

from fogstrike.training.soap import Soap


def descend(optimizer, weights, loss, steps):
    for _ in range(steps):
        optimizer.zero_grad()
        loss(weights).backward()
        optimizer.step()
    return weights.detach()


def test_a_vector_gets_the_steps_of_torchs_adamw():
    def loss(weights):
        return (weights - torch.arange(4, 9)).pow(4).sum()

    ours, theirs = (torch.ones(5, requires_grad=True) for _ in range(2))
    soap = Soap([{"params": [ours], "weight_decay": 0.1}], 0.05)
    adam = torch.optim.AdamW([theirs], 0.05, (0.9, 0.99), 1e-7, 0.1)
    torch.testing.assert_close(
        descend(soap, ours, loss, 30), descend(adam, theirs, loss, 30), atol=1e-3, rtol=0
    )


def test_it_fits_correlated_inputs_far_sooner_than_adam():
    torch.manual_seed(0)
    mixing = torch.linalg.qr(torch.randn(20, 20))[0] * torch.logspace(0, -2, 20)[:, None]
    inputs = torch.randn(500, 20) @ mixing
    wanted = inputs @ torch.randn(20, 8)

    def loss(weights):
        return (inputs @ weights - wanted).square().mean()

    def reached(kind, rate):
        weights = torch.zeros(20, 8, requires_grad=True)
        return loss(descend(kind([weights], rate), weights, loss, 150))

    ours, adams = (
        min(reached(kind, rate) for rate in (0.01, 0.03, 0.1)) for kind in (Soap, torch.optim.Adam)
    )
    assert ours < adams / 3
