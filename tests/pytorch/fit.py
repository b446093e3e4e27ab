"""Fits a model with Lightning, and writes the rows that each rank saw to a file of its own."""

import json
import sys
from pathlib import Path

import pytorch_lightning as lightning
import torch
from shards import numbered

import pixrush.torch


class Recorder(lightning.LightningModule):
    def __init__(self, name):
        super().__init__()
        self.name = name
        self.weight = torch.nn.Parameter(torch.ones(()))
        self.seen = []

    def training_step(self, batch):
        images, labels = batch
        assert (images[:, 0, 0, 0].float() * 255).round().tolist() == labels.tolist()
        assert batch.indices.tolist() == labels.tolist()
        self.seen.append([self.current_epoch, labels.tolist()])
        self.log("rows", float(len(labels)), on_epoch=True)
        return self.weight * images.mean()

    def validation_step(self, batch, index):
        assert batch.labels[0] == 4 * index * self.trainer.world_size + self.global_rank

    def on_train_end(self):
        Path(f"{self.name}-{self.global_rank}.json").write_text(json.dumps(self.seen))

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def fit(name, checkpoint=None, is_stream=False, **options):
    """Runs 3 epochs of 24 rows in batches of 4, and saves a checkpoint after every step."""
    files = [numbered(i) for i in range(24)]
    rows = {"width": 2, "height": 2}
    validation = pixrush.torch.Loader(files, 4, labels=range(24), **rows)
    loader = (
        pixrush.torch.Loader.stream(
            list(zip(files, range(24), strict=True)), 4, shuffle=True, **rows
        )
        if is_stream
        else pixrush.torch.Loader(files, 4, labels=range(24), shuffle=True, **rows)
    )
    every_step = lightning.callbacks.ModelCheckpoint(
        name, "{step}", save_top_k=-1, every_n_train_steps=1
    )
    every_epoch = lightning.callbacks.ModelCheckpoint(name, "{epoch}", save_top_k=-1)
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    trainer = lightning.Trainer(
        max_epochs=3, callbacks=[every_step, every_epoch], **quiet, **options
    )
    trainer.fit(Recorder(name), loader, validation, ckpt_path=checkpoint)


if __name__ == "__main__":
    fit(*sys.argv[2:], accelerator="cpu", devices=2, strategy=sys.argv[1])
