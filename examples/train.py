"""Trains a ResNet-18 from WebDataset's shards, with RandAugment, in bfloat16.

Usage: python train.py 'train-{0000..1023}.tar' 'val-{00..63}.tar'
For several GPUs, start it with `torchrun --nproc-per-node=gpu`. A run goes on from its checkpoint.
"""

import argparse
import os
from pathlib import Path
from typing import Any

import torch
import torchvision

from pixrush.torch import Loader

NORMALIZED: dict[str, Any] = {
    "mean": (0.485, 0.456, 0.406),
    "std": (0.229, 0.224, 0.225),
    "dtype": torch.bfloat16,
    "memory_format": torch.channels_last,
}


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training", help="the shards to learn from")
    parser.add_argument("validation", help="the shards to judge by")
    parser.add_argument("--classes", type=int, default=1000)
    parser.add_argument("--epochs", type=int, default=90)
    parser.add_argument("--batch-size", type=int, default=256, help="the rows on each GPU")
    parser.add_argument("--size", type=int, default=224, help="the side of a row")
    parser.add_argument("--rate", type=float, default=0.1, help="the largest learning rate")
    parser.add_argument("--checkpoint", type=Path, default=Path("checkpoint.pt"))
    return parser.parse_args()


def accuracy_on(loader: Loader, model: Any, device: torch.device) -> float:
    model.eval()
    counts = torch.zeros(2, device=device)
    for batch in loader:
        with torch.no_grad(), torch.autocast(device.type, torch.bfloat16):
            is_right = model(batch.images).argmax(1) == batch.labels
        # The rows that fill up a rank's last batch are another rank's, and count only there.
        counted = torch.from_numpy(~batch.repeated).to(device)
        counts += torch.stack([(is_right & counted).sum(), counted.sum()])
    if torch.distributed.is_initialized():
        torch.distributed.all_reduce(counts)
    return float(counts[0] / counts[1])


def main() -> None:
    arguments = read_arguments()
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
        torch.cuda.set_device(device)
    if "RANK" in os.environ:
        torch.distributed.init_process_group()

    rows = {"width": arguments.size, "height": arguments.size, **NORMALIZED}
    training = Loader.shards(
        arguments.training,
        arguments.batch_size,
        shuffle=True,
        drop_last=True,
        random_crop=True,
        random_flip=True,
        rand_augment=(2, 9),
        random_erase=0.1,
        on_error="replace",  # Another picture takes the place of a file that fails.
        **rows,
    )
    validation = Loader.shards(
        arguments.validation, arguments.batch_size, shorter_side=arguments.size * 8 // 7, **rows
    )

    torch.manual_seed(0)
    network = torchvision.models.resnet18(num_classes=arguments.classes)
    model = network.to(device, memory_format=torch.channels_last)
    if torch.distributed.is_initialized():
        model = torch.nn.parallel.DistributedDataParallel(network)
    optimizer = torch.optim.SGD(model.parameters(), arguments.rate, 0.9, weight_decay=1e-4)
    steps = arguments.epochs * len(training)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, arguments.rate, steps, pct_start=0.2)
    saved = {"network": network, "optimizer": optimizer, "schedule": schedule, "loader": training}
    if arguments.checkpoint.exists():
        for name, state in torch.load(arguments.checkpoint, device).items():
            saved[name].load_state_dict(state)

    for epoch in range(training.epoch, arguments.epochs):
        model.train()
        for images, labels in training:
            with torch.autocast(device.type, torch.bfloat16):
                loss = torch.nn.functional.cross_entropy(model(images), labels, label_smoothing=0.1)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
        accuracy = accuracy_on(validation, network, device)
        if os.environ.get("RANK", "0") == "0":
            print(f"epoch {epoch}: loss {loss.item():.3f}, accuracy {accuracy:.1%}")
            unfinished = arguments.checkpoint.with_suffix(".part")
            torch.save({name: part.state_dict() for name, part in saved.items()}, unfinished)
            unfinished.replace(arguments.checkpoint)
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
