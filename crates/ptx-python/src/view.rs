//! The views of `ptx-device`, by their names in a manifest.

/// How a view's sizes follow from an array's shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    /// Any shape, in runs of so many elements. Its size is their number.
    Flat(usize),
    /// Any shape, with the length of a chunk beside it.
    Chunks,
    /// One element, and no size.
    Single,
    /// Two axes, of which the parts are the rows.
    Rows,
    /// So many axes, in tiles.
    Tiles(usize, [usize; 3]),
    /// Two axes, to be read. Its sizes start with the length.
    Matrix,
}

#[derive(Clone, Copy, Debug)]
pub struct View {
    pub cut: Cut,
    /// How many threads share a part, or `None` for a whole block.
    pub lanes: Option<usize>,
    /// Whether its rows may lie apart. Their distance then follows its sizes.
    pub is_pitched: bool,
}

impl View {
    pub(crate) fn of(name: &str) -> Option<Self> {
        let (view, arguments) =
            name.strip_prefix("ptx_device::views::")?.strip_suffix('>')?.split_once('<')?;
        // Its constants come last, and one that has its default is left out.
        let mut constants =
            Vec::from_iter(arguments.rsplit(", ").map_while(|word| word.parse::<usize>().ok()));
        constants.reverse();
        let (first, tile) =
            (constants.first().copied(), [0, 1, 2].map(|axis| constants.get(axis).copied().unwrap_or(1)));
        let (cut, lanes) = match view {
            "Elements" if tile[0] == 1 => (Cut::Flat(1), Some(1)),
            "Elements" => (Cut::Tiles(tile[0], [1; 3]), Some(1)),
            "ArrayChunks" => (Cut::Flat(first?), Some(1)),
            "Chunks" => (Cut::Chunks, Some(1)),
            "Single" => (Cut::Single, Some(1)),
            "Rows" => (Cut::Rows, Some(1)),
            "Tiles" => (Cut::Tiles(2, tile), Some(1)),
            "Tiles3" => (Cut::Tiles(3, tile), Some(1)),
            "Matrix" => (Cut::Matrix, Some(1)),
            "BlockElements" => (Cut::Flat(1), None),
            "BlockRows" => (Cut::Rows, None),
            "BlockTiles" => (Cut::Tiles(2, tile), None),
            "WarpElements" => (Cut::Flat(1), first.or(Some(32))),
            "WarpRows" => (Cut::Rows, first.or(Some(32))),
            "WarpTiles" => (Cut::Tiles(2, tile), Some(32)),
            "Pitched" => return Self::of(arguments).map(|view| Self { is_pitched: true, ..view }),
            _ => return None,
        };
        Some(Self { cut, lanes, is_pitched: false })
    }

    /// How many axes its array must have, if that matters.
    pub fn axes(self) -> Option<usize> {
        match self.cut {
            Cut::Flat(_) | Cut::Chunks | Cut::Single => None,
            Cut::Rows | Cut::Matrix => Some(2),
            Cut::Tiles(axes, _) => Some(axes),
        }
    }
}
