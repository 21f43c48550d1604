mod tests {
    use std::sync::{mpsc, Mutex};
    use std::{thread, time::Duration};

    #[test]
    fn locks_the_same_mutex_twice() {
        let mutex = Mutex::new(1);
        let first = mutex.lock().unwrap();
        println!("ready");
        let second = mutex.lock().unwrap(); // at: relock
        assert_eq!(*first, *second);
    }

    #[inline(never)]
    fn receive() {
        let (_sender, receiver) = mpsc::channel::<u8>();
        println!("ready");
        receiver.recv().unwrap(); // at: receive
    }

    #[test]
    fn joins() {
        thread::spawn(receive).join().unwrap();
    }

    #[test]
    fn scoped() {
        thread::scope(|scope| drop(scope.spawn(receive)));
    }

    #[test]
    fn timed() {
        let (_sender, receiver) = mpsc::channel::<u8>();
        println!("ready");
        receiver.recv_timeout(Duration::from_secs(3600)).unwrap(); // at: timed
    }

    #[test]
    fn spins() {
        println!("ready");
        while std::hint::black_box(true) {} // at: spin
    }
}
