//! `cuLink*`. The result is the PTX texts in one image, which only the simulator can load.

use std::sync::Mutex;

use ptx_sim_engine::{Module, image};

use crate::context::current;
use crate::driver::{Handle, NO_OWNER, driver, lock};
use crate::ffi::Pointer;
use crate::module::{ErrorLog, load_program, read_file};
use crate::status::{Error, Result};

struct Link {
    log: ErrorLog,
    texts: Mutex<Vec<String>>,
    /// Each result must stay valid until the link is destroyed.
    images: Mutex<Vec<Vec<u8>>>,
}

fn add(link: Handle<Link>, kind: u32, bytes: &[u8]) -> Result {
    const FATBIN: u32 = 2;
    let link = link.get()?;
    if kind > FATBIN {
        return Err(Error::NOT_SUPPORTED.because("the simulator links only PTX, and fatbins that hold PTX"));
    }
    let texts = image::texts(bytes, driver()?.config.arch()).map_err(|error| link.log.refuse(&error))?;
    texts.iter().try_for_each(|text| Module::check(text)).map_err(|error| link.log.refuse(&error))?;
    lock(&link.texts).extend(texts.into_iter().map(String::from));
    Ok(())
}

api! {
    fn cuLinkCreate | cuLinkCreate_v2(
        count: u32,
        keys: Pointer<u32>,
        values: Pointer<u64>,
        link: Pointer<Handle<Link>>,
    ) {
        let (owner, log) = (current()?.id, ErrorLog::from_options((count, keys, values))?);
        link.checked()?
            .set(driver()?.add(Link { log, texts: Mutex::default(), images: Mutex::default() }, owner))
    }

    fn cuLinkAddData | cuLinkAddData_v2(link: Handle<Link>, kind: u32, data: Pointer<u8>, size: usize) {
        add(link, kind, data.bytes(size)?)
    }

    fn cuLinkAddFile | cuLinkAddFile_v2(link: Handle<Link>, kind: u32, path: Pointer<u8>) {
        add(link, kind, &read_file(path)?)
    }

    fn cuLinkComplete(link: Handle<Link>, image: Pointer<*const u8>, size: Pointer<usize>) {
        let link = link.get()?;
        let linked = image::pack_linked(&lock(&link.texts));
        load_program(&linked, NO_OWNER, link.log)?;
        size.set_unless_null(linked.len());
        image.set(lock(&link.images).push_mut(linked).as_ptr())
    }

    fn cuLinkDestroy(link: Handle<Link>) {
        link.remove().map(drop)
    }
}
