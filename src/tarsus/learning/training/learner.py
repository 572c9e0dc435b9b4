"""Proximal policy optimisation by rsl-rl (Schulman et al., 2017; Schwarke et al., "RSL-RL", 2025).

This is the only module that imports PyTorch. The physics always runs on the processor, and the networks on a
GPU if there is one.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from rsl_rl.algorithms import PPO
from rsl_rl.models import MLPModel
from rsl_rl.storage import RolloutStorage
from tensordict import TensorDict

from tarsus.learning.training.episodes import ROLLOUT, Episodes
from tarsus.learning.training.motion import critic_mirror
from tarsus.learning.training.onnx_export import LEAST_DEVIATION
from tarsus.model.base.geometry import Array

_GROUPS = {"actor": ["policy"], "critic": ["policy", "truth"]}
_NOISE = {"class_name": "GaussianDistribution", "init_std": 0.6, "std_type": "log", "std_range": (0.05, 1.5)}
_PPO = {
    "num_learning_epochs": 4,
    "num_mini_batches": 4,
    "gamma": 0.97,
    "lam": 0.9,
    "entropy_coef": 0.003,
    "desired_kl": 0.02,
    "use_clipped_value_loss": False,
}
_REWARD_SCALE = 0.1  # keeps the critic's values near 1


class Learner:
    """The policy's network, the critic's, and their optimiser."""

    def __init__(self, episodes: Episodes, layers: Sequence[int], threads: int, seed: int) -> None:
        self._episodes, self._threads = episodes, threads
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        torch.manual_seed(seed)
        self._seen = seen = self._observed()
        keys = {"hidden_dims": list(layers), "obs_normalization": True, "activation": "swish"}
        actor = MLPModel(seen, _GROUPS, "actor", episodes.actions, distribution_cfg=dict(_NOISE), **keys)
        critic = MLPModel(seen, _GROUPS, "critic", 1, **keys)
        storage = RolloutStorage("rl", len(episodes), ROLLOUT, seen, [episodes.actions], self.device)
        self._ppo = ppo = PPO(actor, critic, storage, device=self.device, **_PPO)
        self._parameters = [*actor.parameters(), *critic.parameters()]
        ppo.optimizer = torch.optim.Adam(self._parameters, ppo.learning_rate, fused=True)
        for model in (actor, critic):
            model.obs_normalizer.eps = LEAST_DEVIATION
            for layer in _layers(model):
                torch.nn.init.orthogonal_(layer.weight, 0.01 if layer is _layers(model)[-1] else 1.4)
                torch.nn.init.zeros_(layer.bias)
        self._mirrored: list[tuple[MLPModel, torch.Tensor]] = []
        if mirror := episodes.mirror:
            self._keep_symmetric(actor, mirror.observation, mirror.action)
            self._keep_symmetric(critic, critic_mirror(mirror), np.eye(1))

    def iterate(self) -> dict[str, float]:
        """Collect one rollout, and learn from it. Returns the rollout's means, and the actions' `noise`."""
        ppo = self._ppo
        with torch.no_grad(), _on_threads(1):  # the cores belong to the physics
            for _ in range(ROLLOUT):
                reward, has_fallen, is_cut_off = self._episodes.step(
                    ppo.act(self._seen).cpu().double().numpy()
                )
                self._seen = self._observed()
                ends, extras = self._tensor(has_fallen | is_cut_off), {"time_outs": self._tensor(is_cut_off)}
                ppo.process_env_step(self._seen, self._tensor(_REWARD_SCALE * reward), ends, extras)
            ppo.compute_returns(self._seen)
        with _on_threads(self._threads):
            ppo.update()
        for model, inputs in self._mirrored:
            _symmetrize(model.obs_normalizer, inputs)
        return self._episodes.means() | {"noise": ppo.actor.output_std.mean().item()}

    def act(self, observations: Array) -> Array:
        """The actions (n, joints) of the policy as it is exported: without noise."""
        with torch.no_grad():
            seen = TensorDict({"policy": self._tensor(observations)}, [len(observations)])
            return _array(self._ppo.actor(seen))

    def state(self) -> dict[str, Array]:
        """All that has been learnt, as named arrays."""
        ppo = self._ppo
        arrays = {"learning_rate": np.array(ppo.learning_rate)}
        for kind, model in (("actor", ppo.actor), ("critic", ppo.critic)):
            for name, value in _named_tensors(model).items():
                moments = ppo.optimizer.state.get(value, {})
                arrays[f"{kind}/{name}"] = _array(value)
                arrays |= {f"{kind}/{name}/{key}": _array(one) for key, one in moments.items()}
        return arrays

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """Take on a `state`.

        Raises:
            KeyError, ValueError: If it is not the state of networks of these sizes.
        """
        ppo = self._ppo
        for kind, model in (("actor", ppo.actor), ("critic", ppo.critic)):
            for name, value in _named_tensors(model).items():
                saved = arrays[f"{kind}/{name}"]
                with torch.no_grad():
                    value.copy_(self._tensor(saved.reshape(value.shape)))
                if value.requires_grad:
                    shapes = {"step": (), "exp_avg": value.shape, "exp_avg_sq": value.shape}
                    ppo.optimizer.state[value] = {
                        key: self._tensor(arrays[f"{kind}/{name}/{key}"].reshape(shape))
                        for key, shape in shapes.items()
                    }
        ppo.learning_rate = ppo.optimizer.param_groups[0]["lr"] = float(arrays["learning_rate"])

    def _observed(self) -> TensorDict:
        seen = self._episodes.observe()._asdict()
        return TensorDict(
            {name: self._tensor(values) for name, values in seen.items()}, [len(self._episodes)]
        )

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)

    def _keep_symmetric(self, model: MLPModel, inputs: Array, outputs: Array) -> None:
        """Make a network equivariant, f(P x) = Q f(x), for the mirrors P of `inputs` and Q of `outputs`.

        The mirror of a hidden layer reverses the order of its units. Each weight matrix must then satisfy
        W = Q W P with the mirrors on its two sides. The initial weights and all gradients are projected onto
        that subspace, so the network stays an ordinary one, and each sample also teaches its mirror image.
        """
        layers = _layers(model)
        mirrors = [inputs, *(np.eye(layer.out_features)[::-1].copy() for layer in layers[:-1]), outputs]
        for layer, before, after in zip(layers, mirrors, mirrors[1:], strict=False):
            for tensor, mirror in ((layer.weight, (after, before)), (layer.bias, (after,))):
                project = self._projection(mirror)
                tensor.data = 2**0.5 * project(tensor.data)
                tensor.register_hook(project)
        self._mirrored.append((model, self._tensor(inputs)))

    def _projection(self, mirrors: Sequence[Array]) -> Callable[[torch.Tensor], torch.Tensor]:
        """The mean of a tensor and its mirror image, given a signed permutation for each of its axes."""
        places = np.ix_(*(np.abs(mirror).argmax(axis=1) for mirror in mirrors))
        sources = torch.tensor(
            np.ravel_multi_index(places, [len(one) for one in mirrors]), device=self.device
        )
        signs = self._tensor(
            np.prod(np.meshgrid(*(one.sum(axis=1) for one in mirrors), indexing="ij"), axis=0)
        )
        return lambda tensor: (tensor + signs * tensor.take(sources)) / 2


@contextmanager
def _on_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _layers(model: MLPModel) -> list[torch.nn.Linear]:
    return [module for module in model.mlp if isinstance(module, torch.nn.Linear)]


def _named_tensors(model: MLPModel) -> dict[str, torch.Tensor]:
    """A model's tensors, under names that do not depend on the version of rsl-rl."""
    normalizer = model.obs_normalizer
    named = {"mean": normalizer._mean, "variance": normalizer._var, "deviation": normalizer._std}
    named |= {"count": normalizer.count}
    for index, layer in enumerate(_layers(model)):
        named |= {f"weight{index}": layer.weight, f"bias{index}": layer.bias}
    return named | ({"log_noise": model.distribution.log_std_param} if model.distribution else {})


def _symmetrize(normalizer: Any, mirror: torch.Tensor) -> None:
    """Give a normaliser the statistics that it would have if it had also seen each sample's mirror image."""
    mean, image = normalizer._mean, normalizer._mean @ mirror
    variance = (normalizer._var + normalizer._var @ mirror.abs()) / 2 + ((mean - image) / 2) ** 2
    normalizer._var.copy_(variance)
    normalizer._std.copy_(variance.sqrt())
    normalizer._mean.copy_((mean + image) / 2)


def _array(tensor: torch.Tensor) -> Array:
    return np.array(tensor.detach().cpu().numpy())
