//! A mock of the models' APIs that plays a script.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;

use super::conversation::{text_of, told};
use super::{Reply, say};

/// The replies that are still to be played, and what the model has been sent.
#[derive(Default)]
pub(super) struct Model {
    pub(super) main: VecDeque<Reply>,
    /// By the prompt that the subagent is started with.
    pub(super) subagents: Vec<(String, VecDeque<Reply>)>,
    pub(super) requests: Vec<Value>,
}

struct Request {
    /// Its first line, in small letters.
    target: String,
    is_from_subagent: bool,
    body: Value,
}

impl Model {
    /// Serves on loopback for as long as `client` runs, which gets the server's URL.
    pub(super) fn serve<T>(&mut self, client: impl FnOnce(&str) -> T) -> T {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a loopback port");
        let address = listener.local_addr().expect("a bound address");
        let (model, finished) = (&Mutex::new(self), &AtomicBool::new(false));
        std::thread::scope(|scope| {
            scope.spawn(move || {
                for connection in listener.incoming().take_while(|_| !finished.load(Ordering::SeqCst)).flatten() {
                    // The client opens connections ahead of need, and drops some unused.
                    scope.spawn(move || answer(&connection, model).ok());
                }
            });
            let result =
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| client(&format!("http://{address}"))));
            finished.store(true, Ordering::SeqCst);
            TcpStream::connect(address).expect("a connection that wakes the listener");
            result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    pub(super) fn unplayed(&self) -> usize {
        self.main.len() + self.subagents.iter().map(|(_, script)| script.len()).sum::<usize>()
    }

    fn next_reply(&mut self, request: &Request) -> Option<Reply> {
        // A request without tools is a chore of the client's own, such as titling the conversation.
        let mut holders = request.body["input"].as_array().into_iter().flatten().chain([&request.body]);
        holders.find_map(|holder| holder["tools"].get(0))?;
        let task = match request.target.contains("/v1/messages") {
            true if !request.is_from_subagent => String::new(),
            true => text_of(&request.body["messages"][0]),
            false => told(&request.body),
        };
        match self.subagents.iter_mut().find(|(prompt, _)| task.contains(prompt)) {
            Some((_, script)) => script.pop_front(),
            None => (!request.is_from_subagent).then(|| self.main.pop_front())?,
        }
    }
}

fn answer(mut connection: &TcpStream, model: &Mutex<&mut Model>) -> io::Result<()> {
    let request = read_request(connection)?;
    let apis = ["/v1/messages ", "/v1/messages?", "/responses ", "/chat/completions "];
    let is_streamed = apis.iter().any(|api| request.target.contains(api)) && request.body["stream"] == true;
    if !is_streamed && !request.target.contains(":streamgeneratecontent") {
        return connection.write_all(b"HTTP/1.1 404 Not Found\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
    }
    let mut model = model.lock().expect("no server thread panics");
    let reply = model.next_reply(&request).unwrap_or_else(|| say("(the script has ended)"));
    // A resumed conversation holds the ids of an earlier run, so a counter alone would repeat them.
    let id = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos().to_string();
    let mut response = String::from("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: text/event-stream\r\n\r\n");
    let (events, end) = match &request.target {
        target if target.contains("/responses") => (reply.as_responses(&id), ""),
        target if target.contains("/chat/completions") => (reply.as_chat(&id), "data: [DONE]\n\n"),
        _ if !is_streamed => (reply.as_gemini(&id), ""),
        _ => (reply.stream(&id, &request.body["model"]), ""),
    };
    for event in events {
        let name = event["type"].as_str().map(|name| format!("event: {name}\n"));
        response += &format!("{}data: {event}\n\n", name.unwrap_or_default());
    }
    response += end;
    model.requests.push(request.body);
    connection.write_all(response.as_bytes())
}

fn read_request(connection: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(connection);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).map(|line| line.to_lowercase()).collect();
    let header = |name: &str| head.iter().find_map(|line| Some(line.strip_prefix(name)?.trim()));
    let mut body = vec![0; header("content-length:").and_then(|length| length.parse().ok()).unwrap_or(0)];
    reader.read_exact(&mut body)?;
    Ok(Request {
        target: head.first().cloned().unwrap_or_default(),
        is_from_subagent: header("x-claude-code-agent-id:").is_some(),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    })
}
