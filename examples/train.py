"""Trains a small PyTorch model on a folder that has a folder of pictures for each class."""

import sys
from pathlib import Path

import torch

import pixrush as px

paths = sorted(Path(sys.argv[1]).glob("*/*"))
classes = sorted({path.parent.name for path in paths})
loader = px.Loader(
    paths,
    batch_size=64,
    labels=[classes.index(path.parent.name) for path in paths],
    width=224,
    height=224,
    mean=(0.485, 0.456, 0.406),
    std=(0.229, 0.224, 0.225),
    shuffle=True,
    random_crop=True,
    random_flip=True,
    on_error="replace",  # Another picture takes the place of a file that fails.
)
device = px.default_context().device
model = torch.nn.Sequential(
    torch.nn.Conv2d(3, 32, 8, stride=8),
    torch.nn.ReLU(),
    torch.nn.AdaptiveAvgPool2d(1),
    torch.nn.Flatten(),
    torch.nn.Linear(32, len(classes)),
).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

for epoch in range(5):
    total = torch.zeros((), device=device)
    for batch in loader:
        labels = torch.from_numpy(batch.labels).to(device)
        scores = model(torch.from_dlpack(batch.images))
        loss = torch.nn.functional.cross_entropy(scores, labels, reduction="sum")
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.detach()
    print(f"epoch {epoch}: loss {total.item() / len(paths):.3f}")
