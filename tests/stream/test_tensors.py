"""rabbet.stream.torch. All but the first test need PyTorch."""

import importlib
import pickle
import sys
from pathlib import Path

import pytest

import rabbet.stream as rdb


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def tensors(torch):
    return importlib.import_module("rabbet.stream.torch")


@pytest.fixture
def counting(engine):
    Path("x.txt").write_text("0 1 2 3 4 5 6 7 8 9")
    engine.compile("DECLARE x INTEGER STREAM src, 1 TEXTFILE 'x.txt'\nSELECT x, -x STREAM out FROM src")
    engine.run(5)
    return engine


def test_without_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "rabbet.stream.torch", raising=False)
    with pytest.raises(ImportError, match="needs PyTorch"):
        importlib.import_module("rabbet.stream.torch")


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
def test_a_tensor_shares_the_windows_memory(torch, tensors, counting, dtype):
    window = counting.window("out", fields=["out_0", "out_1"], size=2, stride=3, dtype=dtype)
    tensor = tensors.as_tensor(window)
    assert (tensor.dtype, tensor.data_ptr()) == (getattr(torch, dtype), window.to_numpy().ctypes.data)
    assert tensors.as_tensor(window, device="meta").device.type == "meta"
    assert tensors.as_tensor(counting.window("out", fields=["out_0"], size=9)).shape == (0, 9, 1)
    del window
    counting.close()
    assert tensor.tolist() == [[[0, 0], [1, -1]], [[3, -3], [4, -4]]]


def test_a_dataset_grows_with_its_stream(torch, tensors, counting):
    dataset = tensors.StreamDataset(counting, "out", fields=["out_0"], window=6, stride=2, dtype=torch.int64)
    assert (len(dataset), list(dataset)) == (0, [])
    counting.run()
    assert len(dataset) == 3
    batches = [batch[:, :, 0].tolist() for batch in torch.utils.data.DataLoader(dataset, batch_size=2)]
    assert batches == [[[0, 1, 2, 3, 4, 5], [2, 3, 4, 5, 6, 7]], [[4, 5, 6, 7, 8, 9]]]


def test_refusals(torch, tensors, counting):
    for options in [{"dtype": torch.float16}, {"dtype": torch.float64, "device": "mps"}, {"stride": 0}]:
        with pytest.raises(ValueError, match=r"dtype must be|MPS has no float64|at least 1"):
            tensors.StreamDataset(counting, "out", fields=["out_0"], window=2, **options)
    with pytest.raises(ValueError, match="MPS has no float64"):
        tensors.as_tensor(counting.window("out", fields=["out_0"], size=2, dtype="float64"), device="mps:0")


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_workers_are_refused(torch, tensors, counting):
    dataset = tensors.StreamDataset(counting, "out", fields=["out_0"], window=2)
    with pytest.raises(ValueError, match="num_workers=0"):
        list(torch.utils.data.DataLoader(dataset, num_workers=1, multiprocessing_context="fork"))
    with pytest.raises(ValueError, match="num_workers=0"):
        pickle.dumps(dataset)


def test_tensors_can_be_pushed(engine, torch):
    values = torch.tensor([[1.0, 2.0]])
    engine.compile("DECLARE x DOUBLE, y DOUBLE STREAM live, 1 PUSH\nSELECT * STREAM out FROM live")
    for data in (values.half(), list(values), torch.complex(values, -values).conj().imag):
        engine.push("live", data)
    with pytest.raises(rdb.PushError, match="detach"):
        engine.push("live", values.clone().requires_grad_())
    engine.run()
    assert engine.to_numpy("out").tolist() == [[1, 2]] * 3


def test_cuda(torch, tensors, counting):
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    window = counting.window("out", fields=["out_0", "out_1"], size=2, stride=3, dtype="float64")
    tensor = tensors.as_tensor(window, device="cuda")
    dataset = tensors.StreamDataset(counting, "out", fields=["out_1"], window=4, device="cuda:0")
    (batch,) = torch.utils.data.DataLoader(dataset, batch_size=2)
    del window
    assert (tensor.is_cuda, tensor.tolist()) == (True, [[[0, 0], [1, -1]], [[3, -3], [4, -4]]])
    assert (batch.is_cuda, batch[:, :, 0].tolist()) == (True, [[0, -1, -2, -3], [-1, -2, -3, -4]])

    with rdb.Engine("other") as engine:
        engine.compile("DECLARE x DOUBLE, y DOUBLE STREAM live, 1 PUSH\nSELECT * STREAM out FROM live")
        engine.push("live", tensor[1].cpu().pin_memory())
        with pytest.raises(rdb.PushError, match="cpu"):
            engine.push("live", tensor[0])
        engine.run()
        assert engine.to_numpy("out").tolist() == [[3, -3], [4, -4]]
