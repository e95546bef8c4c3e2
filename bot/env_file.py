"""The `.env` file of the current folder."""

from dotenv import dotenv_values

from core.errors import WatchbillError


def env_file() -> dict[str, str]:
    try:
        values = dotenv_values(".env", encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise WatchbillError(".env is not UTF-8 text. Save it again as UTF-8.") from error
    except OSError as error:
        raise WatchbillError(f"Cannot read .env: {error.strerror}. Check its owner and mode.") from error
    return {name: value for name, value in values.items() if value is not None}
