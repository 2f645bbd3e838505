//! Extension types, and the Arrow types of those we know.

use std::fmt;
use std::sync::Arc;

use arrow_schema::{DataType, TimeUnit};

use crate::{DType, Kind, PType};

const DATE: &str = "vortex.date";
const TIME: &str = "vortex.time";
const TIMESTAMP: &str = "vortex.timestamp";
const DURATION: &str = "vortex.duration";
const UUID: &str = "vortex.uuid";
const JSON: &str = "vortex.json";

/// Time units by their byte in the metadata.
const UNITS: [TimeUnit; 4] = [TimeUnit::Nanosecond, TimeUnit::Microsecond, TimeUnit::Millisecond, TimeUnit::Second];
const MILLISECONDS: u8 = 2;
const DAYS: u8 = 4;

/// A meaning given to a storage type. One that we do not know reads as its storage.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Extension {
    /// Its name, such as `vortex.date`.
    pub id: String,
    /// How its values are stored.
    pub storage: DType,
    /// Parameters, defined by the id.
    pub metadata: Vec<u8>,
}

impl Extension {
    /// The Arrow date, time, timestamp or duration type, if this is one.
    pub fn temporal_type(&self) -> Option<DataType> {
        let (&unit_byte, rest) = self.metadata.split_first()?;
        let unit = UNITS.get(usize::from(unit_byte)).copied();
        Some(match (self.id.as_str(), self.storage.ptype()?, unit_byte) {
            (DATE, PType::I32, DAYS) => DataType::Date32,
            (DATE, PType::I64, MILLISECONDS) => DataType::Date64,
            (TIME, PType::I32, MILLISECONDS..) => DataType::Time32(unit?),
            (TIME, PType::I64, ..MILLISECONDS) => DataType::Time64(unit?),
            (DURATION, PType::I64, _) => DataType::Duration(unit?),
            (TIMESTAMP, PType::I64, _) => {
                let (length, zone) = rest.split_first_chunk()?;
                let zone = str::from_utf8(zone.get(..usize::from(u16::from_le_bytes(*length)))?).ok()?;
                DataType::Timestamp(unit?, (!zone.is_empty()).then(|| zone.into()))
            }
            _ => return None,
        })
    }

    /// Whether this is a UUID.
    pub fn is_uuid(&self) -> bool {
        self.id == UUID && self.storage.kind == Self::uuid().storage.kind
    }

    pub(crate) fn is_json(&self) -> bool {
        self.id == JSON && self.storage.kind == Kind::Utf8
    }

    pub(crate) fn uuid() -> Self {
        let storage = DType::new(Kind::FixedSizeList(Arc::new(PType::U8.into()), 16), false);
        Self { id: UUID.into(), storage, metadata: Vec::new() }
    }

    /// The extension for an Arrow date, time or timestamp.
    pub(crate) fn from_temporal(data_type: &DataType) -> Option<Self> {
        let byte = |unit| UNITS.iter().position(|known| known == unit).map(|index| index as u8);
        let (id, ptype, metadata) = match data_type {
            DataType::Date32 => (DATE, PType::I32, vec![DAYS]),
            DataType::Date64 => (DATE, PType::I64, vec![MILLISECONDS]),
            DataType::Time32(unit) => (TIME, PType::I32, vec![byte(unit)?]),
            DataType::Time64(unit) => (TIME, PType::I64, vec![byte(unit)?]),
            DataType::Timestamp(unit, zone) => {
                let zone = zone.as_deref().unwrap_or_default().as_bytes();
                let length = u16::try_from(zone.len()).ok()?.to_le_bytes();
                (TIMESTAMP, PType::I64, [&[byte(unit)?][..], &length, zone].concat())
            }
            _ => return None,
        };
        Some(Self { id: id.into(), storage: ptype.into(), metadata }).filter(|this| this.temporal_type().is_some())
    }
}

impl From<Extension> for DType {
    fn from(extension: Extension) -> Self {
        Self { nullable: extension.storage.nullable, kind: Kind::Extension(Arc::new(extension)) }
    }
}

impl fmt::Display for Extension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.id.strip_prefix("vortex.").unwrap_or(&self.id).escape_debug();
        match self.temporal_type() {
            Some(DataType::Date32) => f.write_str("date"),
            Some(DataType::Timestamp(unit, Some(zone))) => write!(f, "{name}({unit}, {})", zone.escape_debug()),
            Some(_) => write!(f, "{name}({})", UNITS[usize::from(self.metadata[0])]),
            None if self.is_uuid() || self.is_json() => write!(f, "{name}"),
            None => write!(f, "{name}({})", self.storage.with_nullable(false)),
        }
    }
}
