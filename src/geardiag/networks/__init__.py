"""Networks from (batch, channels, length) to (batch, outputs)."""

from geardiag.networks.paper import CNN, DDCNN, DDCNN2
from geardiag.networks.residual import ResidualNet

ARCHITECTURES = {network.__name__: network for network in (CNN, DDCNN, DDCNN2, ResidualNet)}

__all__ = ["ARCHITECTURES", "CNN", "DDCNN", "DDCNN2", "ResidualNet"]
