from spinrag.system.bounded import BoundedCache


def test_a_cache_drops_what_was_used_longest_ago():
    cache = BoundedCache(2)
    cache["a"], cache["b"] = 1, 2
    assert cache.use("a") == 1
    assert cache.use_or_add("c", 3) == 3
    assert cache.use_or_add("c", 4) == 3
    assert list(cache) == ["a", "c"]


def test_a_cache_of_sizes_counts_a_replaced_value_once():
    cache = BoundedCache(5, size_of=len)
    for key, value in [("a", "xx"), ("b", "xxx"), ("a", "yy")]:
        cache[key] = value
    assert dict(cache) == {"b": "xxx", "a": "yy"}
    cache["c"] = "too long"
    cache["d"] = "fits"
    assert list(cache) == ["d"]
