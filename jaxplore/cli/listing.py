"""`jaxplore list`."""

from jaxplore.core.index import METHOD_NAMES
from jaxplore_envs.index import ADDED_FEATURES, OF_OTHER_PACKAGES, SUMMARIES


def list_all() -> None:
    for title, group in (SUMMARIES | OF_OTHER_PACKAGES).items():
        print(title)
        width = max(map(len, group))
        for env_id, summary in group.items():
            print(f"  {env_id:{width}}  {summary}")
    print(f"Features for any environment, as in CartPole-v1+noisy-tv\n  {' '.join(ADDED_FEATURES)}")
    print(f"Methods\n  {' '.join(METHOD_NAMES)}")
