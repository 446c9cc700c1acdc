//! A rollout in counts: ECS starts what the ceiling allows, and stops what the floor allows.

/// What one provider of the strategy offers the new tasks.
#[derive(Clone, Debug, Default)]
pub struct Offer {
    /// Its share of them.
    pub wanted: u32,
    /// The places on hosts that exist.
    pub room: u32,
    /// The places on hosts that it can add.
    pub growth: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Turns {
    pub offers: Vec<Offer>,
    /// The old tasks that serve, in the order in which they stop: the offer that gains places, and
    /// how many.
    pub old: Vec<Option<(usize, u32)>>,
    pub floor: u32,
    pub ceiling: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Filled {
    pub created: u32,
    pub placed: u32,
    /// The places that old tasks have left.
    pub gained: u32,
    /// The places on new hosts.
    pub grown: u32,
}

#[derive(Debug, Default)]
pub struct Ending {
    /// One for each offer.
    pub filled: Vec<Filled>,
    pub old_left: u32,
    /// How many times new tasks were started, one after another.
    pub rounds: u32,
    /// How many of those waited for hosts.
    pub scale_outs: u32,
}

impl Ending {
    pub fn placed(&self) -> u32 {
        self.filled.iter().map(|filled| filled.placed).sum()
    }

    /// The first offer that has a task with no place.
    pub fn short_offer(&self) -> Option<usize> {
        self.filled
            .iter()
            .position(|filled| filled.placed < filled.created)
    }
}

impl Turns {
    pub fn wanted(&self) -> u32 {
        self.offers.iter().map(|offer| offer.wanted).sum()
    }

    fn stop_old(&self, ending: &mut Ending) {
        let may_stop = (ending.old_left + ending.placed())
            .saturating_sub(self.floor)
            .min(ending.old_left);
        let stopped = self.old.len() - ending.old_left as usize;
        for (offer, places) in self
            .old
            .iter()
            .skip(stopped)
            .take(may_stop as usize)
            .flatten()
        {
            ending.filled[*offer].gained += places;
        }
        ending.old_left -= may_stop;
    }

    /// Each new task goes to the provider that is furthest from its share.
    fn create(&self, ending: &mut Ending) {
        let created: u32 = ending.filled.iter().map(|filled| filled.created).sum();
        for _ in (created + ending.old_left)..self.ceiling {
            let open = self
                .offers
                .iter()
                .zip(&mut ending.filled)
                .filter(|(offer, filled)| filled.created < offer.wanted);
            let Some((_, filled)) = open.min_by_key(|(offer, filled)| {
                u64::from(filled.created) * 10_000 / u64::from(offer.wanted)
            }) else {
                return;
            };
            filled.created += 1;
        }
    }

    pub fn play(&self) -> Ending {
        let mut ending = Ending {
            filled: vec![Filled::default(); self.offers.len()],
            old_left: self.old.len() as u32,
            ..Ending::default()
        };
        while ending.placed() < self.wanted() {
            let placed_before = ending.placed();
            self.stop_old(&mut ending);
            self.create(&mut ending);

            let mut waits_for_hosts = false;
            for (offer, filled) in self.offers.iter().zip(&mut ending.filled) {
                let at_hand = offer.room.saturating_add(filled.gained + filled.grown);
                let added = filled
                    .created
                    .saturating_sub(at_hand)
                    .min(offer.growth - filled.grown);
                waits_for_hosts |= added > 0;
                filled.grown += added;
                filled.placed = filled.created.min(at_hand.saturating_add(added));
            }
            if ending.placed() == placed_before {
                break;
            }
            ending.rounds += 1;
            ending.scale_outs += u32::from(waits_for_hosts);
        }
        ending
    }
}
