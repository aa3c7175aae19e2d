from fuzz import binary_logs


def test_the_fuzz_targets_seeds_pass_its_checks_and_reach_the_decoders(tmp_path):
    logs = [binary_logs.check(seed, tmp_path) for seed in binary_logs.seeds()]
    assert all(log.points for log in logs)
