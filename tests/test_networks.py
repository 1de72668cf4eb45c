import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from torch.nn import functional

from geardiag.errors import InputError
from geardiag.networks import ARCHITECTURES, CNN, DDCNN, DDCNN2, network_class
from geardiag.networks.convolution import FastConv1d
from geardiag.networks.spectral.operator import spectral_conv1d

from convolution import using


def parameters(network):
    return sum(weights.numel() for weights in network.parameters())


def assert_same_values_and_gradients(ours, stock, inputs):
    push = torch.randn_like(stock)
    results = ([y.detach(), *torch.autograd.grad(y, inputs, push)] for y in (ours, stock))
    for found, expected in zip(*results, strict=True):
        assert found.shape == expected.shape
        assert (found - expected).norm() <= 1e-4 * expected.norm() + 1e-5


@pytest.mark.parametrize(
    ("network", "on_a", "on_b"), [(CNN, 833_074, 833_474), (DDCNN, 897_035, 897_355), (DDCNN2, 1_036_854, 1_037_262)]
)
def test_parameter_counts_are_the_papers(network, on_a, on_b):
    assert [parameters(network(channels=c, length=3201, outputs=6)) for c in (1, 3)] == [on_a, on_b]


def test_each_kernel_adds_the_same_number_of_parameters():
    # The paper prints 953,355 for kernel 70, which breaks its own step of 19,000.
    counts = [parameters(DDCNN(3, 3201, 6, kernel_size=kernel)) for kernel in (30, 40, 50, 60, 70)]
    assert counts == [878_355, 897_355, 916_355, 935_355, 954_355]


@pytest.mark.parametrize(
    ("architecture", "kernel", "fields"),
    [(DDCNN, 50, [50, 148, 344, 736, 1520, 3088]), (DDCNN2, 51, [51, 151, 351, 751, 1551, 3151])],
)
def test_receptive_fields_are_the_papers(architecture, kernel, fields):
    network = using(architecture(1, 3201, 6, kernel_size=kernel), "stock")
    for layer in network.features[:6]:
        torch.nn.init.constant_(layer.weight, 1 / layer.weight[0].numel())
    measured = []
    for depth in range(1, 7):
        signal = torch.ones(1, 1, 3201, requires_grad=True)
        output = network.features[:depth](signal)
        output[0, 0, output.shape[2] // 2].backward()
        measured.append(int(signal.grad.count_nonzero()))
    assert measured == fields == network.shape.receptive_fields


@settings(max_examples=150)
@given(
    kernel=st.integers(1, 140),
    dilation=st.integers(1, 90),
    length=st.integers(1, 700),
    padding=st.tuples(st.integers(0, 400), st.integers(0, 400)),
    sizes=st.tuples(st.integers(1, 3), st.integers(1, 35), st.integers(1, 35)),
    rectify=st.booleans(),
)
def test_spectral_convolution_equals_the_stock_one(kernel, dilation, length, padding, sizes, rectify):
    dilation = min(dilation, max(1, (length + sum(padding) - 1) // max(1, kernel - 1)))
    assume(length + sum(padding) > dilation * (kernel - 1))
    torch.manual_seed(kernel)
    batch, channels, filters = sizes
    x, weight, bias = inputs = [
        torch.randn(shape, requires_grad=True)
        for shape in ((batch, channels, length), (filters, channels, kernel), (filters,))
    ]
    stock = functional.conv1d(functional.pad(x.relu() if rectify else x, padding), weight, bias, dilation=dilation)
    assert_same_values_and_gradients(spectral_conv1d(x, weight, bias, dilation, padding, rectify), stock, inputs)


@given(kernel=st.integers(2, 12), dilation=st.integers(1, 5), padded=st.booleans(), rectify=st.booleans())
def test_every_path_of_the_layer_agrees(kernel, dilation, padded, rectify):
    torch.manual_seed(0)
    layer, x = FastConv1d(3, 5, kernel, dilation, padded, rectify), torch.randn(2, 3, 80, requires_grad=True)
    for path in (layer, layer.channels_last):
        assert_same_values_and_gradients(path(x), layer.stock(x), [x, *layer.parameters()])


@pytest.mark.parametrize("architecture", [CNN, DDCNN, DDCNN2])
def test_weights_move_between_the_fast_and_the_stock_path(architecture):
    torch.manual_seed(0)
    fast, stock = architecture(3, 3201, 6).eval(), using(architecture(3, 3201, 6), "stock").eval()
    stock.load_state_dict(fast.state_dict())
    signals = torch.randn(2, 3, 3201)
    torch.testing.assert_close(fast(signals), stock(signals), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("name", ARCHITECTURES)
@pytest.mark.parametrize("length", [60, 61, 257, 6000])
def test_any_length_from_60_up(name, length):
    network = network_class(name)(channels=2, length=length, outputs=4)
    assert network(torch.randn(3, 2, length)).shape == (3, 4)
    if name.startswith("DDCNN"):
        papers_share = {"DDCNN": 2458, "DDCNN2": 3151}[name] / 3201
        assert network.shape.receptive_fields[-1] / length == pytest.approx(papers_share, abs=0.1)


def test_a_shape_that_cannot_exist_is_refused():
    with pytest.raises(InputError, match=r"kernel_size 60.*receptive field is 3718"):
        DDCNN2(3, 3201, 6, kernel_size=60)
