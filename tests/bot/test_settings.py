from bot.settings import Settings


def test_no_section_s_validator_hides_another_of_the_same_name():
    names = [
        name
        for section in Settings.__mro__
        if (decorators := vars(section).get("__pydantic_decorators__"))
        for name in decorators.field_validators
        if name in vars(section)
    ]
    assert names and len(names) == len(set(names))
