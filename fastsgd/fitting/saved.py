"""All that a model file holds, as one value that needs only NumPy."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastsgd.core.rows import Scored
from fastsgd.encoders.saved import SavedEncoder, read_encoder
from fastsgd.fitting.answers import Answers, AnyAnswers, TreeAnswers
from fastsgd.fitting.fitted import Fitted
from fastsgd.fitting.model_file import ModelFile, open_model, write_model
from fastsgd.fitting.recipes import (
    RECIPES,
    LabelTreeClassifier,
    OneWeightAColumn,
    Recipe,
    criterion_of,
    read_recipe,
    write_recipe,
)
from fastsgd.io._archive import Section, Tree


class Saved(NamedTuple):
    recipe: Recipe  # The estimator's parameters, in the class of its name.
    fitted: Fitted
    encoder: SavedEncoder | None = None
    steps: tuple[str, str] | None = None  # Their names in a Pipeline; by default their classes'.

    @classmethod
    def load(cls, source: ModelFile, with_training: bool = True) -> "Saved":
        """Without training, the record of the fit and the state for going on are left unread."""
        with open_model(source) as tree:
            return cls.read(tree, with_training)

    @classmethod
    def read(cls, tree: Section, with_training: bool = True) -> "Saved":
        kind = RECIPES[tree.choice("estimator", RECIPES)]
        recipe, fitted = read_recipe(kind, tree, with_training)
        if "encoder" not in tree.fields:
            return cls(recipe, fitted)
        encoder = read_encoder(tree.section("encoder"))
        if (width := encoder.encoding.width) != (wanted := fitted.schema.n_features):
            tree.refuse("encoder", f"give the {wanted:,} columns of the estimator, not {width:,}")
        listed = tree.items("steps")
        names = [listed.text(k) for k in listed.fields]
        if len(names) != 2 or names[0] == names[1]:
            tree.refuse("steps", "hold two different names")
        return cls(recipe, fitted, encoder, (names[0], names[1]))

    @property
    def kind(self) -> str:
        return type(self.recipe).__name__

    @property
    def step_names(self) -> tuple[str, str]:
        assert self.encoder is not None
        return self.steps or (self.encoder.kind.lower(), self.kind.lower())

    def answers(self, threads: int = 1) -> AnyAnswers:
        recipe, fitted = self.recipe, self.fitted
        if isinstance(recipe, LabelTreeClassifier):
            beam, threshold = int(recipe.beam), float(recipe.threshold)
            return TreeAnswers(fitted.model, fitted.labels, beam, threshold, threads)
        return Answers(fitted.model, fitted.labels, criterion_of(recipe, fitted), threads)

    def offset_for(self, X: Scored, given: object) -> np.ndarray | None:
        """The offset of some encoded rows, as `answers` take it."""
        if given is None and not self.fitted.schema.offset:
            return None
        if not isinstance(self.recipe, OneWeightAColumn):
            raise TypeError(f"offset needs an SGD or Linear estimator, not {self.kind}.")
        return self.fitted.offset_for(X.shape[0], given, self.kind)

    def save(
        self,
        target: ModelFile,
        compact: bool = False,
        check: Callable[["Saved"], object] = lambda saved: None,
    ) -> None:
        """Nothing is written that would not load, or whose loaded value `check` refuses."""
        tree = write_recipe(self.recipe, self.fitted, compact) | self.encoder_fields()
        write_model(target, tree, lambda written: check(Saved.read(written)))

    def encoder_fields(self) -> Tree:
        if self.encoder is None:
            return {}
        return {"steps": list(self.step_names), "encoder": self.encoder.fields()}
