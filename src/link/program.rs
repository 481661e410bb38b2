//! Takes the inputs through LLVM to PTX, and the PTX through `ptxas`.

use std::fs;

use inkwell::context::Context;
use inkwell::module::{Linkage, Module};
use ptx_abi::launch::PanicDetail;
use ptx_abi::{Cubin, CubinKernel, Interface, Kernel, MAX_STACK_BYTES, builtins};
use rustc_data_structures::fx::{FxHashMap, FxHashSet};
use rustc_session::Session;

use super::foreign::Foreign;
use super::inputs::Inputs;
use super::names::{self, GlobalAsm};
use super::stack::Calls;
use super::toolkit::{Assembled, Refusal, Toolkit};
use super::{
    initializers, inspection, interface, kept_constants, obstacles, ptxas_faults, remarks, resolve, route,
    stack, text,
};
use crate::abi::kernel::{OLD_PARAM_LIMIT, params_bound};
use crate::arch::PtxVersion;
use crate::config::Config;
use crate::errors::{self, Obstacle, Step};
use crate::llvm::{self, Machine, Node};
use crate::passes::analysis::call_graph::CallGraph;
use crate::passes::builtins::{large_shared, spaces};
use crate::passes::{self, Manager, Stage};

/// The start of every name in NVIDIA's libdevice.
const LIBDEVICE_PREFIX: &str = "__nv_";
/// The bytes of constant memory that a module may define.
const CONSTANT_LIMIT: u64 = 64 * 1024;

pub(super) struct Linker<'a> {
    pub(super) sess: &'a Session,
    pub(super) config: &'a Config,
    pub(super) toolkit: &'a Toolkit<'a>,
    pub(super) inputs: &'a Inputs,
    pub(super) foreign: &'a Foreign,
}

pub(super) struct Program {
    pub(super) ptx: String,
    pub(super) ptx_version: PtxVersion,
    /// By their names in the PTX, in order.
    pub(super) kernels: Vec<Kernel>,
    pub(super) interface: Interface,
    pub(super) calls: Calls,
    /// The optimized module as text and as bitcode, if they were asked for.
    pub(super) ir: String,
    pub(super) bitcode: Vec<u8>,
}

impl Linker<'_> {
    pub(super) fn link(&self, keep_ir: bool) -> Program {
        self.link_with(keep_ir, self.config.line_info, self.config.ptx)
    }

    fn link_with(&self, keep_ir: bool, line_info: bool, oldest: PtxVersion) -> Program {
        let sess = self.sess;
        let has_large_params = self.inputs.kernels().any(|kernel| params_bound(kernel) > OLD_PARAM_LIMIT);
        let ptx_version =
            oldest.max(if has_large_params { PtxVersion::LARGE_PARAMS } else { PtxVersion::OLDEST });
        let machine = Machine::new(self.config.arch, ptx_version, self.config.opt_level);
        let context = llvm::new_context();
        let module = sess.time("link_bitcode", || self.gather(&context, &machine));
        if !line_info {
            module.strip_debug_info();
        }
        self.refuse_called_kernels(&module);
        let keepers = kept_constants::keepers(self.inputs, &module);
        let mut passes = Manager::new(sess.dcx(), &context, &module, &machine, self.config);
        passes.run(Stage::Lower);
        self.refuse(&machine, passes.refused());
        let global_asm = GlobalAsm::new(self.inputs);
        sess.time("link_optimize", || passes.run(Stage::Optimize));
        self.check(&module, &machine, &global_asm);
        self.check_sizes(&module, &machine);
        sess.time("link_legalize", || passes.run(Stage::Legalize));
        passes.report();
        if self.config.inspect {
            inspection::keep_own_lines(&context, &module);
        }
        module.verify().unwrap_or_else(|fault| errors::invalid_ir(sess.dcx(), &fault.to_string()));

        let renamed: FxHashMap<String, String> = names::make_legal(&module);
        let mut kernels: Vec<Kernel> = self.inputs.kernels().cloned().collect();
        for kernel in &mut kernels {
            let rename = |name: &mut String| name.clone_from(&renamed.get(name).unwrap_or(name).clone());
            rename(&mut kernel.name);
            if let Some(typed) = &mut kernel.typed {
                typed.specialized = passes::specialized_entry(&module, &kernel.name);
                typed.specialized.iter_mut().for_each(|entry| rename(&mut entry.name));
                let entries = typed.specialized.iter().map(|entry| &entry.name).chain([&kernel.name]);
                typed.shared_bytes =
                    entries.map(|name| large_shared::moved_bytes(&module, name)).max().unwrap_or(0);
            }
        }
        kernels.sort_by(|a, b| a.name.cmp(&b.name));
        kernels.dedup_by(|a, b| a.name == b.name);
        let mut interface = interface::of(self.inputs, &module, &renamed, &keepers);
        interface.relocatable = self.config.relocatable;
        let (functions, edges) = CallGraph::new(&module).into_names_and_edges();
        let calls = Calls::new(functions, edges);
        let (ir, bitcode) =
            if keep_ir { (module.to_string(), llvm::to_bitcode(&module)) } else { Default::default() };
        global_asm.declare_symbols(&context, &module, &renamed);
        let ptx = sess.time("link_emit_ptx", || machine.emit_ptx(&module, &|why| self.blame_intrinsic(why)));
        let ptx = ptxas_faults::avoid(&text::respell(&initializers::pack(ptx)));
        let ptx = global_asm.insert_into(ptx, &renamed);
        let mut program = Program { ptx, ptx_version, kernels, interface, calls, ir, bitcode };
        self.foreign.link_into(sess, self.config, &mut program);
        program
    }

    /// LLVM does not read assembly, so only `ptxas` knows which version that needs. Returns whether it asks for more.
    pub(super) fn raise_version(&self, program: &mut Program, refusal: &Refusal) -> bool {
        let wanted = remarks::wanted_version(&refusal.output).filter(|&wanted| wanted > program.ptx_version);
        if let Some(wanted) = wanted {
            let [old, new] = [program.ptx_version, wanted].map(|version| format!("\n.version {version}"));
            (program.ptx, program.ptx_version) = (program.ptx.replacen(&old, &new, 1), wanted);
        }
        wanted.is_some()
    }

    /// Warns at the first line that leads to the instruction. A debug build is slow anyway.
    pub(super) fn warn_of_lost_performance(&self, assembled: &Assembled) {
        let remarks = remarks::lost_performance(&assembled.log);
        if remarks.is_empty() || self.config.is_debug() {
            return;
        }
        let context = llvm::new_context();
        let module = self.gather(&context, &Machine::portable());
        let mut warned = FxHashSet::default();
        for remark in remarks {
            let obstacle = Obstacle::Slow { why: remark.why.to_owned(), instruction: remark.instruction };
            let kernels = || self.inputs.kernels().map(|kernel| kernel.name.as_str());
            let is_named =
                |name: &&str| remark.function.is_some_and(|it| it.starts_with(&*names::legal_spelling(name)));
            // It may also name a function that the kernel calls.
            let has_instruction =
                |name: &&str| route::find(self.sess, &context, &module, name, &obstacle).is_some();
            let kernel = kernels().filter(is_named).max_by_key(|name| name.len());
            let kernel = kernel.or_else(|| kernels().find(has_instruction));
            if warned.insert((kernel, remark.why)) {
                let route = kernel.map(|kernel| self.route(&context, &module, kernel, &obstacle));
                errors::kernel_is_slow(self.sess.dcx(), &obstacle, &route.unwrap_or_default());
            }
        }
    }

    /// The way from a root to an obstacle. For a library's kernel it goes on to where the user's code launches it.
    fn route(&self, context: &Context, module: &Module<'_>, root: &str, obstacle: &Obstacle) -> Vec<Step> {
        let mut route = route::find(self.sess, context, module, root, obstacle)
            .unwrap_or_else(|| route::start(self.sess, context, module, root));
        if !route.iter().any(|step| step.is_local) {
            let host = resolve::link_reachable(
                self.sess,
                context,
                &Machine::portable(),
                self.inputs,
                self.inputs.own,
            );
            route.extend(route::launch_of(self.sess, context, &host, root));
        }
        route
    }

    /// Links the program once more, to find the panic checks that outlast optimization.
    pub(super) fn list_checks(&self) -> String {
        let machine = Machine::new(self.config.arch, self.config.ptx, self.config.opt_level);
        let context = llvm::new_context();
        let module = self.gather(&context, &machine);
        // `brief` would put calls of its own in place of some panics.
        let config = Config { panics: PanicDetail::Trap, ..Config::of(self.sess) };
        let mut passes = Manager::new(self.sess.dcx(), &context, &module, &machine, &config);
        passes.run(Stage::Lower);
        let panics = inspection::keep_panics_apart(&context, &module);
        passes.run(Stage::Optimize);
        inspection::list_checks(&context, &module, &panics)
    }

    /// One module, in which nothing but the roots is visible from outside.
    fn gather<'ll>(&self, context: &'ll Context, machine: &Machine) -> Module<'ll> {
        let module = resolve::link_reachable(self.sess, context, machine, self.inputs, 0);
        let needs_libdevice =
            module.get_functions().any(|function| Node::from(function).name().starts_with(LIBDEVICE_PREFIX));
        // A missing libdevice is reported later, and only if its callers survive.
        if let Some(path) = self.toolkit.libdevice().filter(|_| needs_libdevice && self.inputs.is_program) {
            let bitcode =
                fs::read(&path).unwrap_or_else(|error| errors::cannot_read(self.sess.dcx(), &path, &error));
            resolve::link_on_demand(context, machine, &module, &bitcode);
        }
        let roots: FxHashSet<&str> = self.inputs.roots().map(String::as_str).collect();
        for global in llvm::global_values(&module) {
            let node = Node::from(global);
            if global.get_linkage() == Linkage::ExternalWeak {
                node.replace_uses_with(node.value().get_type().const_zero());
            } else if !global.is_declaration() && !roots.contains(&*node.name()) {
                global.set_linkage(Linkage::Internal);
            }
        }
        module
    }

    /// Rust cannot call a kernel, but one named `free` or `fmod` takes the place of that function,
    /// and LLVM would treat each call as unreachable.
    fn refuse_called_kernels(&self, module: &Module<'_>) {
        for kernel in
            self.inputs.kernels().filter_map(|kernel| module.get_function(&kernel.name)).map(Node::from)
        {
            if kernel.users().into_iter().any(|user| user.callee() == Some(kernel)) {
                errors::kernel_is_called(self.sess.dcx(), &kernel.name());
            }
        }
    }

    /// Stops if a kernel reaches what a GPU cannot do, and drops the other roots that do.
    fn check(&self, module: &Module<'_>, machine: &Machine, global_asm: &GlobalAsm<'_>) {
        let is_defined = |name: &str| {
            let is_left_for_later = self.config.relocatable
                && ![LIBDEVICE_PREFIX, builtins::PREFIX].iter().any(|prefix| name.starts_with(prefix));
            !self.inputs.is_program
                || global_asm.mentions(name)
                || self.foreign.defines(name)
                || is_left_for_later
        };
        let blocked = obstacles::blocked_roots(module, &is_defined);
        let essential: FxHashSet<&String> =
            self.inputs.kernels().map(|kernel| &kernel.name).chain(self.inputs.asm_symbols()).collect();
        let (fatal, spare): (Vec<_>, Vec<_>) =
            blocked.into_iter().partition(|(root, _)| essential.contains(root));
        self.refuse(machine, &fatal);
        for (root, obstacle) in &spare {
            let global = llvm::global_named(module, root).expect("a root is in the module");
            if self.inputs.is_program && global.get_linkage() != Linkage::Internal {
                errors::export_left_out(self.sess.dcx(), root, obstacle);
            }
            global.set_linkage(Linkage::Internal);
        }
        machine.run(module, "globaldce");
    }

    fn check_sizes(&self, module: &Module<'_>, machine: &Machine) {
        self.refuse(machine, &large_shared::oversized_kernels(module, machine));
        self.refuse(machine, &stack::oversized_variables(module, machine, MAX_STACK_BYTES));
        let bytes = spaces::constant_bytes(module, machine);
        if bytes > CONSTANT_LIMIT {
            errors::too_much_constant_memory(self.sess.dcx(), bytes, CONSTANT_LIMIT);
        }
    }

    /// Only `ptxas` knows what a kernel's variables, calls and spills add up to.
    pub(super) fn check_stacks(&self, cubin: &Cubin) {
        let refusal = |kernel: &CubinKernel| {
            let stack = kernel.stack.or(kernel.recursion.map(|recursion| recursion.base));
            let bytes = stack.map(u64::from).filter(|&bytes| bytes > MAX_STACK_BYTES)?;
            let source =
                self.inputs.kernels().find(|source| names::legal_spelling(&source.name) == kernel.name)?;
            Some((source.name.clone(), Obstacle::TooMuchStack { bytes, limit: MAX_STACK_BYTES }))
        };
        self.refuse(&Machine::portable(), &cubin.kernels.iter().filter_map(refusal).collect::<Vec<_>>());
    }

    /// If LLVM has given up on an intrinsic, shows where a kernel calls it, and exits.
    fn blame_intrinsic(&self, reason: &str) {
        let context = llvm::new_context();
        let module = self.gather(&context, &Machine::portable());
        if let Some((root, name)) = obstacles::unselectable_intrinsic(&module, reason) {
            let obstacle = Obstacle::Unselectable { name, arch: self.config.arch.name };
            let route = self.route(&context, &module, &root, &obstacle);
            errors::kernel_reaches(self.sess.dcx(), &obstacle, &route);
            std::process::exit(1);
        }
    }

    /// Stops if there is any root with an obstacle, and shows the way from one to the other.
    fn refuse(&self, machine: &Machine, blocked: &[(String, Obstacle)]) {
        if blocked.is_empty() {
            return;
        }
        // Optimization has lost the calls and their lines, so the routes come from a fresh module.
        let context = llvm::new_context();
        let module = self.gather(&context, machine);
        let mut reported = FxHashSet::default();
        // A specialized entry does nothing that its general one does not.
        let general = blocked.iter().filter(|(root, _)| llvm::global_named(&module, root).is_some());
        for (root, obstacle) in general.filter(|(_, obstacle)| reported.insert(obstacle)) {
            let route = self.route(&context, &module, root, obstacle);
            errors::kernel_reaches(self.sess.dcx(), obstacle, &route);
        }
        self.sess.dcx().abort_if_errors();
    }

    pub(super) fn assemble(&self, program: &mut Program) -> Assembled {
        // Such a build is for debugging, and a quick compile matters more to it than the cost of a call.
        let formats_panics = self.config.panics == PanicDetail::Full
            && program.kernels.iter().any(|kernel| kernel.typed.is_some());
        if formats_panics && !self.config.relocatable {
            let assemble = || self.toolkit.ptxas_and_nvlink(self.config, &program.ptx);
            if let Some(assembled) = self.sess.time("link_ptxas", assemble) {
                return assembled;
            }
        }
        let run = |ptx: &str, line_info| self.toolkit.ptxas(self.config, ptx, line_info);
        let first_refusal = match self.sess.time("link_ptxas", || run(&program.ptx, self.config.line_info)) {
            Ok(assembled) => return assembled,
            Err(refusal) if self.raise_version(program, &refusal) => return self.assemble(program),
            Err(refusal) => refusal,
        };
        // Most likely an `asm!` is at fault. PTX with line tables says which.
        let with_lines = first_refusal
            .line()
            .map(|_| self.link_with(false, true, program.ptx_version).ptx)
            .unwrap_or_default();
        let place = first_refusal.line().and_then(|_| run(&with_lines, true).err()?.line());
        let at = place.and_then(|line| route::ptx_line(self.sess, &with_lines, line));
        errors::tool_failed(self.sess.dcx(), &first_refusal.tool, &first_refusal.output, at)
    }
}
