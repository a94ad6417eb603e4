"""The optional extras."""

from importlib import import_module

from intarsia.errors import UnsupportedError

_EXTRAS = {
    "cloud": ("obstore", "Object stores need"),
    "catalog": ("pyiceberg", "Catalogs need"),
    "ray": ("ray", "A Ray executor needs"),
}


def require(extra: str) -> None:
    package, who_needs = _EXTRAS[extra]
    try:
        import_module(package)
    except ImportError as error:
        raise UnsupportedError(
            f"{who_needs} the package {package}. Install it, in Intarsia's folder, with: "
            f'pip install ".[{extra}]"'
        ) from error
