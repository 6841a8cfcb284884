// indexer jam|rest: a guard that is kept across a send to a full channel, or an idle pool whose
// threads share one receiver.
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{channel, sync_channel, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::{env, io::Write, thread};

#[inline(never)]
fn publish_batch(index: &Mutex<Vec<u32>>, changes: &SyncSender<u32>) {
    let mut entries = index.lock().unwrap();
    for entry in 0..100 {
        entries.push(entry);
        changes.send(entry).unwrap();
    }
}

#[inline(never)]
fn apply_changes(index: &Mutex<Vec<u32>>, changes: Receiver<u32>) {
    for change in changes {
        index.lock().unwrap().retain(|&entry| entry != change);
    }
}

fn jam() {
    let index = Arc::new(Mutex::new(Vec::new()));
    let (sender, receiver) = sync_channel(16);
    let shared = Arc::clone(&index);
    thread::spawn(move || apply_changes(&shared, receiver));
    println!("ready");
    publish_batch(&index, &sender);
}

#[inline(never)]
fn work(connections: &Mutex<Receiver<TcpStream>>) {
    loop {
        let mut connection = connections.lock().unwrap().recv().unwrap();
        connection.write_all(b"ok\n").ok();
    }
}

fn rest() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (sender, receiver) = channel();
    let receiver = Arc::new(Mutex::new(receiver));
    for _ in 0..6 {
        let receiver = Arc::clone(&receiver);
        thread::spawn(move || work(&receiver));
    }
    println!("ready");
    for connection in listener.incoming() {
        sender.send(connection.unwrap()).unwrap();
    }
}

fn main() {
    match env::args().nth(1).as_deref() {
        Some("jam") => jam(),
        _ => rest(),
    }
}
