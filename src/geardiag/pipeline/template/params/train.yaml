train:
  seeds: [0]  # Each model is trained once for each.
  batch_size: 32  # Cycles in a step, unless a network has its own
  accelerator: auto  # auto, cpu, cuda or mps
  devices: 1  # More than one trains with DDP.
  precision: auto  # auto, 32-true, bf16-mixed or 16-mixed
