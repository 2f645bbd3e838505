//! A predicate in one file: pruned by statistics, then evaluated one condition at a time.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use futures::future::{BoxFuture, FutureExt};
use vortical_array::{RangeSet, Rows, Selected, Test, value_type};
use vortical_buffer::{Mask, with_budget};
use vortical_error::Result;
use vortical_expr::{Leaf, Predicate, Verdict};

use crate::column::{Column, Origin, Selection};
use crate::prune::{Outlook, file_verdict};
use crate::session::{Demand, Session, Target, in_rows};
use crate::{Part, Plan};

/// A node of the predicate, with what is known about it so far.
pub(crate) struct Filter {
    kind: Kind,
    pub(crate) outlook: Outlook,
    /// The cost per row, relative to comparing a number.
    cost: u64,
    tested: AtomicU64,
    passed: AtomicU64,
}

enum Kind {
    Const(bool),
    And(Vec<Filter>),
    Or(Vec<Filter>),
    Leaf(Leaf, Vec<Column>),
}

impl Filter {
    /// Settles what partition values, missing columns and file statistics can.
    pub(crate) fn new(plan: &Plan, part: &Part, predicate: &Predicate) -> Result<Self> {
        let join = |terms: &[Predicate], all: bool| {
            let mut terms = terms.iter().map(|term| Self::new(plan, part, term)).collect::<Result<Vec<_>>>()?;
            terms.retain(|term| term.constant() != Some(all));
            Ok::<_, vortical_error::Error>(match terms.len() {
                0 => Kind::Const(all),
                _ if terms.iter().any(|term| term.constant().is_some()) => Kind::Const(!all),
                _ if all => Kind::And(terms),
                _ => Kind::Or(terms),
            })
        };
        let kind = match predicate {
            Predicate::Const(value) => Kind::Const(*value),
            Predicate::And(terms) => join(terms, true)?,
            Predicate::Or(terms) => join(terms, false)?,
            Predicate::Leaf(leaf) => {
                let columns = Column::resolve(plan, part, leaf.columns())?;
                match whole_file_verdict(part, leaf, &columns)? {
                    Verdict::SomeRows => Kind::Leaf(leaf.clone(), columns),
                    verdict => Kind::Const(verdict == Verdict::AllRows),
                }
            }
        };
        let cost = match &kind {
            Kind::Const(_) => 0,
            Kind::And(terms) | Kind::Or(terms) => terms.iter().map(|term| term.cost).sum(),
            Kind::Leaf(Leaf::Computed { .. }, _) => 1 << 10,
            Kind::Leaf(Leaf::Test { test: Test::Like(_), .. }, _) => 16,
            Kind::Leaf(_, columns) => 1 + u64::from(!value_type(columns[0].field.data_type()).is_primitive()),
        };
        let every = |value| if value { RangeSet::all() } else { RangeSet::empty() };
        let outlook = Outlook {
            possible: every(!matches!(kind, Kind::Const(false))),
            certain: every(matches!(kind, Kind::Const(true))),
        };
        Ok(Self { kind, outlook, cost, tested: 2.into(), passed: 1.into() })
    }

    /// The answer, if it is the same for every row.
    pub(crate) fn constant(&self) -> Option<bool> {
        if let Kind::Const(value) = self.kind { Some(value) } else { None }
    }

    fn leaves<'a>(&'a self, found: &mut Vec<(&'a Leaf, &'a [Column])>) {
        match &self.kind {
            Kind::Const(_) => {}
            Kind::And(terms) | Kind::Or(terms) => terms.iter().for_each(|term| term.leaves(found)),
            Kind::Leaf(leaf, columns) => found.push((leaf, columns)),
        }
    }

    /// Every column that is tested.
    pub(crate) fn columns(&self) -> Vec<&Column> {
        let mut leaves = Vec::new();
        self.leaves(&mut leaves);
        leaves.into_iter().flat_map(|(_, columns)| columns).collect()
    }

    /// Reads the zone maps and narrows the outlook of every node. Returns the rows in a zone.
    pub(crate) async fn prune(&mut self, session: &Session) -> Result<Option<u64>> {
        let mut leaves = Vec::new();
        self.leaves(&mut leaves);
        let columns = leaves
            .iter()
            .filter_map(|(leaf, columns)| Some((columns[0].field.name().as_str(), pushed(leaf, columns)?)));
        let zones = session.zones(&columns.collect::<Vec<_>>()).await?;
        let zone_rows = zones.iter().flatten().map(|map| map.zone_rows).min();
        let mut zones = zones.iter();
        self.narrow(&mut |leaf| zones.next().map(|maps| Outlook::new(leaf, maps)));
        Ok(zone_rows)
    }

    fn narrow(&mut self, next: &mut impl FnMut(&Leaf) -> Option<Outlook>) {
        let all = matches!(self.kind, Kind::And(_));
        let outlook = match &mut self.kind {
            Kind::Const(_) => None,
            Kind::Leaf(leaf, columns) => pushed(leaf, columns).and_then(|_| next(leaf)),
            Kind::And(terms) | Kind::Or(terms) => {
                terms.iter_mut().for_each(|term| term.narrow(next));
                let join = if all { RangeSet::intersection } else { RangeSet::union };
                let joined = |set: fn(&Outlook) -> &RangeSet<u64>| {
                    terms.iter().map(|term| set(&term.outlook).clone()).reduce(join)
                };
                joined(|of| &of.possible)
                    .zip(joined(|of| &of.certain))
                    .map(|(possible, certain)| Outlook { possible, certain })
            }
        };
        if let Some(outlook) = outlook {
            self.outlook = outlook;
        }
    }

    /// Clears the rows for which the predicate is not true. Bit 0 of the mask is row `start`.
    pub(crate) fn apply<'a>(
        &'a self,
        session: &'a Session,
        limit: usize,
        start: usize,
        mask: &'a mut Mask,
    ) -> BoxFuture<'a, Result<()>> {
        async move {
            let end = start + mask.len();
            for rows in self.outlook.possible.gaps(start as u64..end as u64) {
                mask.set_range(rows.start as usize - start..rows.end as usize - start, false);
            }
            // Only the rows that statistics leave open are tested.
            let mut open = Mask::new(mask.len(), false);
            for rows in self.outlook.certain.gaps(start as u64..end as u64) {
                open.set_range(rows.start as usize - start..rows.end as usize - start, true);
            }
            open.words_mut().iter_mut().zip(mask.words()).for_each(|(open, selected)| *open &= selected);
            if !open.any() {
                return Ok(());
            }
            let mut failed = open.clone();
            match &self.kind {
                Kind::Const(_) => {}
                Kind::And(terms) => {
                    for term in by_promise(terms, true) {
                        term.apply(session, limit, start, &mut open).await?;
                    }
                }
                Kind::Or(terms) => {
                    let mut undecided = open.clone();
                    for term in by_promise(terms, false) {
                        let mut passing = undecided.clone();
                        term.apply(session, limit, start, &mut passing).await?;
                        undecided.subtract(&passing);
                    }
                    open.subtract(&undecided);
                }
                Kind::Leaf(leaf, columns) => apply_leaf(session, limit, leaf, columns, start, &mut open).await?,
            }
            self.tested.fetch_add(failed.count() as u64, Relaxed);
            self.passed.fetch_add(open.count() as u64, Relaxed);
            failed.subtract(&open);
            mask.subtract(&failed);
            Ok(())
        }
        .boxed()
    }
}

/// The terms by their cost per row that they decide, as seen so far in this file.
fn by_promise(terms: &[Filter], all: bool) -> Vec<&Filter> {
    let mut terms: Vec<_> = terms.iter().collect();
    terms.sort_by_cached_key(|term| {
        let (tested, passed) = (term.tested.load(Relaxed), term.passed.load(Relaxed));
        let decided = if all { tested.saturating_sub(passed) } else { passed };
        (16 * term.cost).saturating_mul(tested) / decided.max(1)
    });
    terms
}

fn whole_file_verdict(part: &Part, leaf: &Leaf, columns: &[Column]) -> Result<Verdict> {
    let constant =
        |column: &Column| if let Origin::Constant(value) = &column.origin { Some(value.clone()) } else { None };
    if let Some(values) = columns.iter().map(constant).collect::<Option<Vec<_>>>() {
        return Ok(if leaf.evaluate(&values)?.value(0) { Verdict::AllRows } else { Verdict::NoRows });
    }
    match (pushed(leaf, columns), &columns[0].origin) {
        (Some(path), &Origin::Stored { column: Some(column), .. }) => file_verdict(&part.reader, column, path, leaf),
        _ => Ok(Verdict::SomeRows),
    }
}

/// The path of the one column of a condition that means the same on the stored values.
fn pushed<'a>(leaf: &Leaf, columns: &'a [Column]) -> Option<&'a [usize]> {
    let [Column { field, origin: Origin::Stored { path, cast_from, .. } }] = columns else { return None };
    let same_keys =
        cast_from.as_ref().is_none_or(|from| value_type(from).is_integer() && field.data_type().is_integer());
    match leaf {
        Leaf::Test { .. } if same_keys => Some(path),
        Leaf::Null { .. } => Some(path),
        _ => None,
    }
}

/// How much of its chunks a mask will touch.
pub(crate) fn demand(mask: &Mask) -> Demand {
    let blocks = mask.words().chunks(16);
    let touched = blocks.clone().filter(|block| block.iter().any(|&word| word != 0)).count();
    if touched * 3 < blocks.len() { Demand::Part } else { Demand::Scattered(mask.count()) }
}

async fn apply_leaf(
    session: &Session,
    limit: usize,
    leaf: &Leaf,
    columns: &[Column],
    start: usize,
    mask: &mut Mask,
) -> Result<()> {
    let Some(path) = pushed(leaf, columns) else {
        let (selected, demand) = (Selected::new(start, mask), demand(mask));
        let passing = leaf.evaluate(&session.read(columns, Selection::Mask(&selected), demand, limit).await?)?;
        mask.keep_ranks(&passing);
        return Ok(());
    };
    let (span, name) = (mask.span(), columns[0].field.name());
    // A cut on a word keeps the copy of the mask cheap.
    let span = span.start / 64 * 64..span.end;
    let rows = start + span.start..start + span.end;
    let target = Target { layout: session.reader.footer().layout(), path, rows: Rows::from(rows.clone()), name };
    let array = &session.arrays(&[target], demand(mask)).await?[0];
    let test = |mask: &mut Mask| match leaf {
        Leaf::Test { test, .. } => array.retain(rows.start, test, mask),
        Leaf::Null { negated: true, .. } => array.retain_valid(rows.start, mask),
        _ => {
            let mut valid = mask.clone();
            array.retain_valid(rows.start, &mut valid).map(|()| mask.subtract(&valid))
        }
    };
    with_budget(limit, || mask.edit(span, test)).map_err(|error| in_rows(error, &rows).in_column(name))
}
