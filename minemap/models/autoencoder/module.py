"""The autoencoders as LightningModules."""

from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor

from minemap.errors import InputError
from minemap.models.autoencoder.network import Encoder, decoder


class Autoencoder(LightningModule):
    """Learns to redraw tiles, with mean squared error over their valid pixels.

    Args:
        architecture: "mt" or "py".
    """

    def __init__(self, architecture: str, bands: int, tile: int, lr: float = 1e-3) -> None:
        super().__init__()
        self.save_hyperparameters(logger=False)
        self.encoder = Encoder(bands)
        self.decoder = decoder(architecture, bands, tile)
        self.losses: list[float] = []

    def forward(self, pixels: Tensor) -> Tensor:
        """The redrawn tiles, standardised."""
        return self.decoder(self.encoder(pixels))

    def training_step(self, batch: tuple[Tensor, Tensor], index: int) -> Tensor:
        pixels, valid = batch
        errors = (self(pixels) - self.encoder.standardise(pixels)).square()
        loss = (errors * valid).sum() / (valid.sum() * pixels.shape[1])
        self.log("loss", loss, on_step=False, on_epoch=True, batch_size=len(pixels), sync_dist=True)
        return loss

    def on_train_epoch_end(self) -> None:
        self.losses.append(float(self.trainer.callback_metrics["loss"]))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        fused = self.trainer.precision != "16-mixed"  # which can't clip a fused step's gradients
        return torch.optim.Adam(self.parameters(), self.hparams["lr"], fused=fused)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if (saved := checkpoint.get("hyper_parameters")) != dict(self.hparams):
            raise InputError(
                f"The checkpoint to resume is of {saved}, and this run is of "
                f"{dict(self.hparams)}. Resume with the settings of the first run."
            )
        # The bands' means tell one wall from another.
        if not checkpoint["state_dict"]["encoder.mean"].cpu().allclose(self.encoder.mean.cpu()):
            raise InputError("The checkpoint to resume is of another input. Give that of its run.")

    # As extra state, the curve travels with checkpoints and comes back from spawned ranks.
    def get_extra_state(self) -> Tensor:
        return torch.tensor(self.losses)

    def set_extra_state(self, state: Tensor) -> None:
        self.losses = state.tolist()
