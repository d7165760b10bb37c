//! What a catch-up has to bring.

use freshet_shared::position::Position;
use freshet_shared::view::View;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Need {
    /// Any view within the bound. The reader has merely been idle.
    #[default]
    Current,
    /// One that also has this position.
    Reach(Position),
    /// Every commit so far, which only the origin can give.
    Everything,
}

impl Need {
    pub fn of(presented: Option<Position>) -> Self {
        presented.map_or(Self::Current, Self::Reach)
    }

    /// The least need that meets both.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Current, need) | (need, Self::Current) => need,
            (Self::Reach(one), Self::Reach(two)) if one.includes(two) => self,
            (Self::Reach(one), Self::Reach(two)) if two.includes(one) => other,
            _ => Self::Everything,
        }
    }

    pub fn is_reached_by(self, view: &View) -> bool {
        match self {
            Self::Current => true,
            Self::Reach(position) => view.includes(position),
            Self::Everything => false,
        }
    }
}
