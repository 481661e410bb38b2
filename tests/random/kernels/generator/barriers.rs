//! Shared memory, and the operations of blocks and warps. They stand only where all threads get together.

use super::values::{U64, USIZE, Value};
use super::{Access, Generator, Slice};
use crate::kernels::inputs::{LENGTH, MAX_COUNT};

impl Generator {
    /// Declares and fills the buffers before any thread can exit. Returns the size of the dynamic one's elements.
    pub(super) fn declare_shared(&mut self) -> Option<usize> {
        let mut dynamic = None;
        for _ in 0..self.pick(&[1, 1, 2]) {
            let (name, element) = (self.name("tile"), self.element_type());
            let is_dynamic = dynamic.is_none() && self.one_in(4);
            let length = if is_dynamic { LENGTH } else { self.pick(&[32, 100, 256, 256]) };
            let layout = if is_dynamic { format!("[{element}]") } else { format!("[{element}; {length}]") };
            dynamic = dynamic.or(is_dynamic.then_some(element.bytes()));
            self.line(format!("shared!(let mut {name}_w: {layout});"));
            let tile =
                Slice { name: name.clone(), element, length, access: Access::Shared, loans: Vec::new() };
            self.fill(&tile);
            self.line(format!("let mut {name} = {name}_w.sync(); // waits"));
            self.scope.slices.push(tile);
        }
        self.scope.may_wait = true;
        self.stencil();
        dynamic
    }

    fn fill(&mut self, tile: &Slice) {
        let (outer, index) =
            (self.scope.clone(), Value::new(self.name("k"), USIZE, 0, tile.length as i128 - 1));
        self.scope.slices.retain(|slice| slice.name != tile.name);
        self.enter_loop(&index, 1, &[]);
        let [value, own] = [self.expression(tile.element, 1), index.cast(tile.element)];
        self.line(format!("{}_w.own().fill(|{index}| {value} ^ {own}.wrapping_mul(77));", tile.name));
        self.scope = outer;
    }

    /// Takes a buffer through both phases, perhaps in a loop.
    pub(super) fn refill(&mut self) -> Option<()> {
        let tile = self.free_slice(Access::Shared).filter(|_| self.scope.may_wait)?;
        let name = &tile.name;
        let cycle = |this: &mut Self| {
            this.line(format!("let mut {name}_w = {name}.sync(); // waits"));
            this.fill(&tile);
            this.line(format!("{name} = {name}_w.sync(); // waits"));
            let index = this.index(&tile);
            this.observe(&tile.element.any(format!("{name}[{index}]")));
        };
        if self.scope.repeats > 1 || self.one_in(2) {
            cycle(self);
            return Some(());
        }
        let counter = Value::new(self.name("k"), USIZE, 0, MAX_COUNT.into());
        self.block(format!("for {counter} in 0..uniform[0] as usize"), |this| {
            this.enter_loop(&counter, MAX_COUNT as usize, &[]);
            this.scope.may_wait = true;
            cycle(this);
            this.statements(1);
        });
        Some(())
    }

    pub(super) fn collective(&mut self) -> Option<()> {
        self.scope.may_wait.then_some(())?;
        let (name, value, lane) = (self.name("w"), self.expression(U64, 1), self.small_variable(USIZE));
        let combine = self.pick(&["u64::wrapping_add", "u64::max"]);
        let (call, read) = match self.rng.u8(..8) {
            0 => ("block::sync()".to_owned(), "1"),
            1 | 2 => (format!("block::count({})", self.condition()), "NAME"),
            3 => (format!("block::{}({value}, {combine})", self.pick(&["reduce", "scan"])), "NAME"),
            4 => (format!("warp::reduce({value}, {combine})"), "NAME"),
            _ => (
                format!("warp::{}({value}, {lane})", self.pick(&["shuffle", "shuffle_down"])),
                "NAME.unwrap_or(6)",
            ),
        };
        self.line(format!("let {name} = {call}; // waits"));
        let result = self.bind("v", U64.any(format!("({} as u64)", read.replace("NAME", &name))));
        self.observe(&result);
        Some(())
    }
}
