async def test_smoke(console):
    for user in ("U0ALICE", None):
        visitor = await console.sign_in(user)
        assert "default" in (await visitor.get("account")).text
        await visitor.get("")
        await visitor.get("nope", 404)
