async def test_doctor_names_a_rule_that_can_match_nothing(desk, bot):
    bot.workspace(
        rules=[
            {"tool": ["desk_scale", "desk_s*", "memory", "delegate", "run_code"], "action": "deny"},
            {"tool": "desk_scael", "action": "deny"},
            {"tool": "desk_scale", "arguments": {"servce": "prod"}, "action": "deny"},
        ]
    )

    result = await bot.run("doctor")

    first, second = [line for line in result.out.splitlines() if " Rule " in line]
    assert "Rule 2" in first and "'desk_scale'" in first
    assert "Rule 3" in second and "'service'" in second
    assert result.code == 1


async def test_a_budget_in_dollars_refuses_a_model_without_a_price(bot, slack, model):
    bot.workspace(budgets={"workspace": {"cost": 5}})
    await bot.start()

    thread = await bot.ask("hello")

    assert not model.requests
    assert "know no price" in " ".join([*bot.texts(thread), *(each.text for each in slack.ephemerals)])
    assert "FAIL  Budget of default" in (await bot.run("doctor")).out
