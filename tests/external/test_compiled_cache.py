"""What a power cut can leave in Numba's cache does no harm."""

from tests.api.running import LINE
from tests.server import Server


def test_damaged_kernels_are_compiled_again(tmp_path):
    with Server(tmp_path, env={"NUMBA_CACHE_DIR": str(tmp_path / "cache")}) as server:
        expected = server.train("perceptron", **LINE)["weights"]
        for pattern, kept in (("*.nbi", 0), ("*.nbc", 100)):
            server.stop()
            files = list((tmp_path / "cache").rglob(pattern))
            assert files
            for path in files:
                path.write_bytes(path.read_bytes()[:kept])
            server.start()
            assert server.train("perceptron", **LINE)["weights"] == expected
