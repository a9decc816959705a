//! Senders that keep a number of messages under way, each on one of their QPs.

use super::Fabric;
use crate::nic::Nic;
use crate::scenario::Scenario;
use std::collections::VecDeque;

/// Empty unless the traffic is `messages`.
#[derive(Default)]
pub struct Posts {
    /// By sender: how many it has posted.
    posted: Vec<usize>,
    /// By flow: when its unfinished messages were posted.
    since_ps: Vec<VecDeque<u64>>,
    /// By flow: how long each finished one took.
    pub times_ps: Vec<Vec<u64>>,
}

impl Posts {
    pub fn new(scenario: &Scenario) -> Self {
        let flows = if scenario.posts.is_empty() { 0 } else { scenario.flows.len() };
        Self {
            posted: vec![0; scenario.posts.len()],
            since_ps: vec![VecDeque::new(); flows],
            times_ps: vec![Vec::new(); flows],
        }
    }
}

impl<N: Nic> Fabric<'_, N> {
    pub(super) fn post_first_messages(&mut self) {
        for (sender, posts) in self.scenario.posts.iter().enumerate() {
            (0..self.scenario.depth.min(posts.len())).for_each(|_| self.post(sender));
        }
    }

    fn post(&mut self, sender: usize) {
        let Some(&index) = self.scenario.posts[sender].get(self.posts.posted[sender]) else { return };
        self.posts.posted[sender] += 1;
        self.posts.since_ps[index as usize].push_back(self.now_ps);
        let flow = &mut self.flows[index as usize];
        flow.sender.ready += flow.message_packets;
        self.ask_for_turn(index as usize);
    }

    /// Each message that the flow has had acknowledged makes room for its sender's next.
    pub(super) fn finish_messages(&mut self, index: usize) {
        let flow = &self.flows[index];
        let Some(sender) = flow.plan.poster else { return };
        for _ in self.posts.times_ps[index].len() as u64..flow.sender.acked / flow.message_packets {
            let since_ps = self.posts.since_ps[index].pop_front().expect("what is acknowledged was posted");
            self.posts.times_ps[index].push(self.now_ps - since_ps);
            self.post(sender.into());
        }
    }
}
