//! Makes a random loop over a view, whose indices follow from its position, its counters and the arguments.
//!
//! `k`, `c` and the extent are always small, and bound the loops. `n`, `d` and `u` may be anything.

use fastrand::Rng;

use crate::indent;

/// The type, its size and its alignment.
pub type Element = (&'static str, usize, usize);

const ELEMENTS: [Element; 6] =
    [("u8", 1, 1), ("u16", 2, 2), ("u32", 4, 4), ("u64", 8, 8), ("[u32; 2]", 8, 4), ("[u8; 3]", 3, 1)];

pub struct Program {
    /// The kernel `pSEED`.
    pub text: String,
    pub dimensions: usize,
    /// Of the input `a`, and of the output.
    pub elements: [Element; 2],
}

struct Generator {
    rng: Rng,
    text: String,
    /// The `usize`s that differ among the threads or the iterations, and the sizes.
    varying: Vec<String>,
    sizes: Vec<&'static str>,
    /// Those of `varying` that may bound a loop.
    small: Vec<String>,
    input: Element,
    names: usize,
    loops: u32,
}

pub fn program(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let (is_plain_map, elements) = (seed.is_multiple_of(4), [(); 2].map(|()| rng.choice(ELEMENTS).unwrap()));
    let dimensions = if is_plain_map { 1 } else { rng.usize(1..=2) };
    let (varying, sizes) = match dimensions {
        1 => (vec!["x".to_owned()], vec!["w", "k", "n"]),
        _ => (vec!["x".to_owned(), "y".to_owned()], vec!["w", "w", "t", "k", "n"]),
    };
    let small = varying.clone();
    let mut g =
        Generator { rng, text: String::new(), varying, sizes, small, input: elements[0], names: 0, loops: 0 };
    let [(input, ..), (output, ..)] = elements;
    g.line(format!(
        "#[kernel]\npub fn p{seed}(n: usize, d: i32, s: Settings, a: &[{input}], b: &[u32], \
         out: Elements<{output}, {dimensions}>, other: Elements<u32>) {{"
    ));
    let (extent, position) = if dimensions == 1 { ("[w]", "x") } else { ("[w, t]", "[x, y]") };
    g.line(format!("let ({extent}, Settings {{ k, u, flag, c, short }}) = (out.extent(), s);"));
    let is_zipped = dimensions == 1 && g.odds(3);
    let start = match is_zipped {
        true => "for ((x, out), (_, other)) in out.into_iter().zip(other) {".to_owned(),
        false if g.odds(5) => format!("if let Some(({position}, out)) = out.own() {{"),
        false => format!("for ({position}, out) in out {{"),
    };
    g.line(start);
    let old =
        if g.rng.bool() { format!("mix(1, {})", number(elements[1], "(*out)")) } else { "1u32".to_owned() };
    g.line(format!("let mut h = {old};"));
    for _ in 0..g.rng.usize(1..=3) {
        if is_plain_map { g.elementwise() } else { g.statement(2) }
    }
    let is_other_first = g.rng.bool();
    if is_zipped && is_other_first {
        g.line("(h, *other) = (mix(h, *other as u64), h);".to_owned());
    }
    let store = match output {
        "[u32; 2]" if g.odds(4) => "out[1] = h;".to_owned(),
        "[u32; 2]" => "*out = [h, h >> 3];".to_owned(),
        "[u8; 3]" => "*out = [(h >> 8) as u8, (h >> 16) as u8, (h >> 24) as u8];".to_owned(),
        _ => format!("*out = (h ^ h >> 16) as {output};"),
    };
    let store = if g.odds(4) { format!("if h >> 20 & 1 == 0 {{\n{store}\n}}") } else { store };
    g.line(store);
    if is_zipped && !is_other_first {
        g.line("*other ^= h;".to_owned());
    }
    g.line("}\n}".to_owned());
    Program { text: indent(&g.text), dimensions, elements }
}

/// An element as a `u64`.
fn number((name, ..): Element, element: &str) -> String {
    match name {
        "[u32; 2]" => format!("{{ let [p, q] = {element}; p as u64 * 3 + q as u64 }}"),
        "[u8; 3]" => format!("{{ let [p, q, r] = {element}; u32::from_le_bytes([p, q, r, 0]) as u64 }}"),
        _ => format!("{element} as u64"),
    }
}

impl Generator {
    fn line(&mut self, text: String) {
        self.text += &(text + "\n");
    }

    fn odds(&mut self, one_in: u8) -> bool {
        self.rng.u8(..one_in) == 0
    }

    fn pick(&mut self, choices: &[&str]) -> String {
        self.rng.choice(choices).unwrap().to_string()
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn absorb(&mut self, value: String) {
        self.line(format!("h = mix(h, {value});"));
    }

    /// What a thread can do for its neighbours too, and some of what it cannot.
    fn elementwise(&mut self) {
        let value = match self.rng.u8(..15) {
            0..=3 => number(self.input, "a[x]"),
            4 | 5 => "b[x] as u64".to_owned(),
            6 => "b[2 * x] as u64 + b[2 * x + 1] as u64".to_owned(),
            7 => "b[k] as u64".to_owned(),
            8 => "(x / (k + 1) + x % 3) as u64".to_owned(),
            9 => "if h & 64 == 0 { 7 } else { (h / (u | 1)) as u64 }".to_owned(),
            10 => self.pick(&["b[x + 1] as u64", "b[2 * x] as u64", "b[3 * x + 2] as u64"]),
            11 => "if h & 64 == 0 { b[x] as u64 } else { 3 }".to_owned(),
            12 => self.pick(&["thread::index() as u64", "thread::count() as u64"]),
            13 => "((n as u64 >> 32) ^ h as u64) * 0xd251_1f53".to_owned(),
            _ => "if x < n { 1 } else { 2 }".to_owned(),
        };
        self.absorb(value);
    }

    fn size(&mut self) -> String {
        match self.rng.u8(..12) {
            0 => self.pick(&[
                "(u as usize)",
                "(d as usize)",
                "(c as usize)",
                "(short as usize)",
                "a.len()",
                "b.len()",
            ]),
            1 | 2 => format!("{}usize", self.rng.usize(1..=5)),
            _ => self.pick(&self.sizes.clone()),
        }
    }

    fn index(&mut self, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return if self.odds(6) { self.size() } else { self.rng.choice(&self.varying).unwrap().clone() };
        };
        let (inner, other) = (self.rng.u32(..=depth), self.rng.u32(..=depth));
        let (a, b, size, small) = (self.index(inner), self.index(other), self.size(), self.rng.usize(1..=4));
        match self.rng.u8(..32) {
            0..=5 => format!("({a} * {size} + {b})"),
            6 | 7 => format!("({a} + {b})"),
            8 | 9 => format!("({a} + {size})"),
            10 => format!("({a} - {small})"),
            11 => format!("({a} - {b})"),
            12 => format!("({size} - 1 - {a})"),
            13 => format!("({a} * {b})"),
            14 | 15 => format!("({a} / {size})"),
            16 | 17 => format!("({a} % {size})"),
            18 => format!("{a}.min({size} - 1)"),
            19 => format!("{a}.{}({b})", self.pick(&["min", "max", "saturating_sub", "abs_diff"])),
            20 => format!("{a}.saturating_sub({size})"),
            21 => format!("({a} {} {small})", self.pick(&[">>", "<<", "|", "^"])),
            22 => format!("({a} & {})", self.pick(&["3", "5", "!3", "!5", "0xffff_ffff"])),
            23 => format!("(if {} {{ {a} }} else {{ {b} }})", self.condition(depth)),
            24 => format!("({a} as {} as usize)", self.pick(&["u8", "i8", "u16", "u32", "i32"])),
            25 => format!("(({a} as u32 * u + {b} as u32) as usize)"),
            26 => format!("(({a} as i32 {} d) as usize)", self.pick(&["+", "-", "*", "/", "%"])),
            27 => format!("(({a} as i32 + d).clamp(0, w as i32) as usize)"),
            28 => format!("((({a} as i32 - d) {} 2) as usize)", self.pick(&[">>", "/", "%"])),
            29 => format!("{size}.div_ceil({small})"),
            30 => format!("(({a} as u32 {} u) as usize)", self.pick(&["/", "%", "+"])),
            _ => format!("(b[{a}] as usize {})", self.pick(&["% 50", "& 31", ">> 27", "% (k + 1)"])),
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let (inner, order) =
            (self.rng.u32(..=depth.min(1)), self.pick(&["<", "<", "<=", ">", ">=", "==", "!="]));
        let (a, size) = (self.index(inner), self.size());
        match self.rng.u8(..12) {
            0 => self.pick(&["flag", "!flag", "h & 64 == 0", "d > 0"]),
            1 => format!("{} {order} {size}", self.size()),
            2 => format!("{a} {order} {}", self.index(inner)),
            3 => format!("{a} {order} {}", self.rng.usize(..3)),
            4 => format!("({a} as i32 + d) >= 0 && ({a} as i32 + d) < ({size} as i32)"),
            5 => format!("({a} as isize - 2) {order} ({size} as isize)"),
            6 if depth > 0 => {
                format!("({} {} {})", self.condition(0), self.pick(&["&&", "||"]), self.condition(0))
            }
            7 => format!("{a} {order} {size} - 1"),
            _ => format!("{a} + {} {order} {size}", self.rng.usize(..2)),
        }
    }

    fn statement(&mut self, depth: u32) {
        let size = self.rng.u32(..=2);
        let index = self.index(size);
        match self.rng.u8(..if depth == 0 { 10 } else { 20 }) {
            0..=2 => self.absorb(number(self.input, &format!("a[{index}]"))),
            3 | 4 => self.absorb(format!("b[{index}] as u64")),
            5 => self.absorb(format!("{index} as u64")),
            6 => {
                let (name, index) = (self.name(), self.index(2));
                self.line(format!("let {name} = {index};"));
                self.absorb(format!("({name} as f32).to_bits() as u64 + ({name} / 3) as u64"));
                self.varying.push(name);
            }
            7 => {
                let (size, other) = (self.size(), self.index(1));
                let range =
                    [format!("{index} * {size}..({index} + 1) * {size}"), format!("{index}..{other}")];
                let range = self.rng.choice(range).unwrap();
                self.absorb(format!("b[{range}].first().map_or(0, |&first| first as u64)"));
            }
            8 => {
                let condition = self.condition(1);
                self.line(format!("assert!({condition}, \"refused\");"));
            }
            9 => {
                let condition = self.condition(1);
                self.absorb(format!("({condition}) as u64"));
            }
            10..=13 => {
                let condition = self.condition(1);
                self.block(format!("if {condition} {{"), None, depth, "");
            }
            _ => self.repeat(depth),
        }
    }

    fn block(&mut self, start: String, counter: Option<String>, depth: u32, end: &str) {
        let (varying, small) = (self.varying.clone(), self.small.clone());
        self.line(start);
        self.varying.extend(counter.iter().chain(&counter).cloned());
        (0..self.rng.usize(1..=2)).for_each(|_| self.statement(depth - 1));
        self.line(format!("{end}}}"));
        (self.varying, self.small) = (varying, small);
    }

    fn repeat(&mut self, depth: u32) {
        let (j, own) = (self.name(), self.rng.choice(&self.small).unwrap().clone());
        let count = match self.rng.u8(..6) {
            0 if self.loops == 0 => self.pick(&["w", &own]),
            1 => self.pick(&["(c as usize)", "3", "(b[0] as usize % 4)"]),
            _ => "k".to_owned(),
        };
        let first = self.pick(&["0", "0", "0", "1", &own, "n"]);
        let end = if self.odds(3) { count.clone() } else { format!("{first} + {count}") };
        let step = self.pick(&["2", "3", "4", "k + 1", "c as usize + 1", "thread::count()"]);
        let (start, last) = match self.rng.u8(..15) {
            0..=3 => (format!("for {j} in {first}..{end} {{"), String::new()),
            4 => (format!("for {j} in {first}..={end} {{"), String::new()),
            5 => (format!("for {j} in ({first}..{end}).rev() {{"), String::new()),
            6 | 7 => (format!("for {j} in ({first}..{end}).step_by({step}) {{"), String::new()),
            8 => (
                format!("let mut {j}: usize = {first} % 1024;\nwhile {j} < {count} {{"),
                format!("{j} += {step};\n"),
            ),
            9 => (format!("let mut {j}: usize = {count};\nwhile {j} > 0 {{\n{j} -= 1;"), String::new()),
            10 => {
                let range =
                    self.pick(&["-(k as i32)..=k as i32", "d..d.saturating_add(k as i32)", "0..c as i32"]);
                (format!("for {j} in {range} {{\nlet {j} = ({j} + {own} as i32) as usize;"), String::new())
            }
            11 => (format!("for {j} in (0..c as u32).step_by(2) {{\nlet {j} = {j} as usize;"), String::new()),
            12 | 13 => (format!("for &word in &b[..k] {{\nlet {j} = word as usize % 8;"), String::new()),
            _ => (format!("for ({j}, &word) in b[..k].iter().enumerate() {{\nh ^= word;"), String::new()),
        };
        self.loops += 1;
        self.block(start, Some(j), depth, &last);
        self.loops -= 1;
    }
}
