//! Keeps the client, or a browser, off the network.

/// Runs `work` on a thread that, with the threads and processes it starts, has only loopback.
///
/// That takes Linux and the right to make a network namespace, which `unshare -r cargo test` gives
/// an ordinary user. Elsewhere `work` runs on the usual network.
pub(crate) fn with_only_loopback<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let result = std::thread::scope(|scope| {
        scope
            .spawn(|| {
                enter_namespace();
                work()
            })
            .join()
    });
    result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "std has no interface to namespaces or to an interface's flags")]
fn enter_namespace() {
    use std::os::fd::AsRawFd;

    // SAFETY: the call takes no pointer, and this flag changes only the calling thread's network.
    if unsafe { libc::unshare(libc::CLONE_NEWNET) } != 0 {
        return;
    }
    let socket = std::os::unix::net::UnixDatagram::unbound().expect("a socket");
    // SAFETY: `ifreq` is plain data, for which all zeroes are valid.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&b"lo".map(|letter| letter as libc::c_char));
    request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
    // SAFETY: the socket is open, and `request` is the structure that this request reads.
    let status = unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) };
    assert_eq!(status, 0, "cannot bring loopback up: {}", std::io::Error::last_os_error());
}

#[cfg(not(target_os = "linux"))]
fn enter_namespace() {}
