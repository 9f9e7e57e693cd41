import numpy as np
import pytest

from learners.ensemble.meaning import Discriminant


def meanings(labels, seed=0, fingerprint=b"abcd"):
    centres = np.random.default_rng(0).normal(size=(4, 12))
    vectors = centres[labels] + np.random.default_rng(seed).normal(size=(len(labels), 12))
    return [fingerprint + row.tobytes() for row in (20 * vectors).astype(np.int8)]


def units(meanings):
    vectors = np.array([np.frombuffer(own[4:], np.int8) for own in meanings], float)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def learned(labels, **options):
    learner = Discriminant(4)
    learner.learn(meanings(labels, **options), labels, np.ones(len(labels)))
    return learner


def test_it_equals_the_discriminant_that_is_fitted_at_once():
    labels, asked = np.arange(90) % 3, meanings(np.arange(3), seed=1)
    xs = units(meanings(labels))
    means = np.array([xs[labels == k].mean(0) for k in range(3)])
    precision = np.linalg.inv(np.eye(12) + (xs - means[labels]).T @ (xs - means[labels]))
    gaps = units(asked)[:, None] - means
    scores = -np.einsum("rki,ij,rkj->rk", gaps, precision, gaps) / (1 + 0.5 / 30) * (90 + 800) / 8
    scores -= np.sort(scores)[:, -2:-1]
    unseen = scores.min(1, keepdims=True)
    assert learned(labels).vote(asked).log_odds == pytest.approx(np.hstack([scores, unseen]))


def test_a_class_with_one_light_label_claims_no_others():
    learner, asked = learned(np.arange(90) % 3), meanings(np.arange(30) % 3, seed=1)
    learner.learn(meanings(np.array([3])), np.array([3]), np.array([0.01]))
    assert np.mean(learner.vote(asked).log_odds.argmax(1) == 3) < 0.1


def test_it_has_no_opinion_on_one_class_a_blank_or_another_encoders_vector():
    labels = np.arange(30) % 3
    assert not learned(labels * 0).vote(meanings(labels)).has_opinion.any()
    asked = [*meanings(labels[:1]), b"", *meanings(labels[:1], fingerprint=b"else"), b"abcd12"]
    assert learned(labels).vote(asked).has_opinion.tolist() == [True, False, False, False]


@pytest.mark.parametrize(("count", "is_adopted"), [(10, False), (80, True)])
def test_it_starts_again_once_the_name_stands_for_another_encoder(count, is_adopted):
    labels = np.arange(count) % 3
    learner, others = learned(np.arange(30) % 3), meanings(labels, fingerprint=b"else")
    learner.learn(others, labels, np.ones(count))
    asked = [others[0], meanings(labels)[0]]
    assert learner.vote(asked).has_opinion.tolist() == [is_adopted, not is_adopted]
