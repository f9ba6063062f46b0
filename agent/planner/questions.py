"""The actions of the grammar's rules on groups, orders, units and what is set against what."""

from agent.planner.draft import TWO_QUESTIONS, Draft
from agent.planner.rewriting import Stage
from agent.planner.tokens import On, Rank, Reach
from agent.planner.world import need
from base.i18n import _
from core.query.language import CASES, Features, Value, counts_whole


class Groups(Stage):
    def dropped(self, what: Value | Features) -> Draft:
        topic = what.layers if isinstance(what, Features) else self.world.value(what, self.world.subject)
        return Draft(dropped={topic})

    def ranked_in_passing(self, rank: Rank, groups: Value | Features) -> None:
        """Refuse “how much farmland does the village with most cases take”, which needs one answer for the next."""
        of_groups = (
            counts_whole(self.world.subject.layers) and not (rank.implied or rank.value) and self.for_each(groups)
        )
        need(not of_groups, _(TWO_QUESTIONS))

    def how_many_districts(self, _areas: Features) -> Draft | None:
        return Draft(values=["district"], flags={"count"}) if counts_whole(self.world.subject.layers) else None

    def who(self, field: Value | None = None) -> Draft | None:
        if field is None and (self.world.subject.layers != (CASES,) or self.world.last.group_by):
            return None
        return self.which_group(field or "person", None)

    def sorted_by(self, value: Value | None, direction: Rank | None = None) -> Draft:
        return Draft(order=value, direction=direction, flags={"sorted"})

    def per_head(self, count: float, people: Value) -> Draft | None:
        return Draft(per_head=(count, people)) if isinstance(people, str) else None

    def for_each(self, groups: Value | Features, reach: Reach | None = None) -> Draft | None:
        if isinstance(groups, Features):
            metres = reach.radius_m if reach else None
            return None if reach and not metres else Draft(group=groups, group_m=metres)
        return Draft(group=str(self.world.value(groups, self.world.subject))) if self.world.is_class(groups) else None

    def by_line(self, _lines: tuple[str, ...]) -> Draft | None:
        return Draft(group="crosses", ons=[On()], flags={"which"}) if counts_whole(self.world.subject.layers) else None

    def which_group(self, groups: Value | Features, limit: float | None, rank: Rank | None = None) -> Draft | None:
        return (each := self.for_each(groups)) and Draft(group=each.group, rank=rank, limit=limit, flags={"which"})


class Questions(Stage):
    def contrast(self, rival: Features, how: str) -> Draft | None:
        fits = self.world.is_district(rival) or not self.world.is_district(self.world.subject)
        return Draft(rival=rival, contrast=how) if fits else None

    def difference(self, rival: Features) -> Draft:
        return Draft(rival=rival, contrast="difference")

    def rival(self, rival: Features) -> Draft:
        return Draft(rival=rival)

    def unit(self, unit: str) -> Draft | None:
        return Draft(unit=unit.split()[0]) if unit.split()[0] in ("m", "m2", "yuan", "days") else None

    def first(self, count: float) -> Draft:
        return Draft(limit=count, flags={"sorted"})

    def shown(self, value: Value, others: tuple[Value, ...] = ()) -> tuple[Value, ...]:
        return *others, value
