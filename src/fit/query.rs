//! ECS's cluster query language, as `memberOf` uses it.
//!
//! AWS does not document anchoring, wildcards, the precedence of `and` over `or`, or negation on a
//! missing attribute.
//! Where the answer depends on one of those, it is `Unknown`.

use std::cmp::Ordering;

use regex_lite::{Regex, RegexBuilder};
use winnow::{
    Parser, Result,
    ascii::{Caseless, multispace0},
    combinator::{alt, delimited, fail, not, preceded, repeat, separated, terminated},
    token::{one_of, take_till, take_while},
};

use super::Verdict;

/// AWS's limit.
const MAX_LENGTH: usize = 2000;
const MAX_DEPTH: usize = 32;

/// What a host has for a subject.
pub enum Value {
    Missing,
    NotKnown,
    /// Present, with these values: none for a bare attribute, several for `task:group`.
    Is(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    Equals,
    Compare(Ordering, bool),
    Exists,
    In,
    Matches,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Joiner {
    And,
    Or,
}

#[derive(Debug)]
struct Test {
    subject: String,
    operator: Operator,
    negated: bool,
    arguments: Vec<String>,
    /// The pattern anchored, and as written.
    pattern: Option<(Regex, Regex)>,
}

#[derive(Debug)]
enum Node {
    Test(Test),
    Not(Box<Node>),
    Chain(Box<Node>, Vec<(Joiner, Node)>),
}

#[derive(Debug)]
pub struct Query {
    pub text: String,
    root: Option<Node>,
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let root = (text.len() <= MAX_LENGTH)
            .then(|| spaced(|input: &mut &str| chain(input, 0)).parse(text).ok());
        Self {
            text: text.to_owned(),
            root: root.flatten(),
        }
    }

    pub fn judge(&self, host: &dyn Fn(&str) -> Value) -> Verdict {
        self.root
            .as_ref()
            .map_or(Verdict::Unknown, |root| root.judge(host))
    }

    pub fn subjects(&self) -> Vec<&str> {
        let mut subjects = Vec::new();
        let mut nodes = Vec::from_iter(&self.root);
        while let Some(node) = nodes.pop() {
            match node {
                Node::Test(test) => subjects.push(test.subject.as_str()),
                Node::Not(inner) => nodes.push(inner),
                Node::Chain(first, rest) => {
                    nodes.extend(rest.iter().map(|(_, node)| node).chain([&**first]))
                }
            }
        }
        subjects.sort_unstable();
        subjects.dedup();
        subjects
    }
}

impl Node {
    fn judge(&self, host: &dyn Fn(&str) -> Value) -> Verdict {
        match self {
            Self::Test(test) => test.judge(host(&test.subject)),
            Self::Not(inner) => !inner.judge(host),
            Self::Chain(first, rest) => {
                let first = first.judge(host);
                let mut in_order = first;
                let mut earlier_terms = Verdict::No;
                let mut term = first;
                for (joiner, node) in rest {
                    let next = node.judge(host);
                    match joiner {
                        Joiner::And => (in_order, term) = (in_order.min(next), term.min(next)),
                        Joiner::Or => {
                            in_order = in_order.max(next);
                            earlier_terms = earlier_terms.max(term);
                            term = next;
                        }
                    }
                }
                if in_order == earlier_terms.max(term) {
                    in_order
                } else {
                    Verdict::Unknown
                }
            }
        }
    }
}

impl Test {
    fn judge(&self, value: Value) -> Verdict {
        let verdict = match value {
            Value::NotKnown => Verdict::Unknown,
            Value::Missing if self.negated && self.operator != Operator::Exists => Verdict::Unknown,
            Value::Missing => Verdict::No,
            Value::Is(_) if self.operator == Operator::Exists => Verdict::Yes,
            Value::Is(values) => values
                .iter()
                .map(|value| self.accepts(value))
                .max()
                .unwrap_or(Verdict::No),
        };
        if self.negated { !verdict } else { verdict }
    }

    fn accepts(&self, value: &str) -> Verdict {
        let against = |argument: &String| match (self.operator, &self.pattern) {
            (Operator::Matches, Some((anchored, _))) if anchored.is_match(value) => Verdict::Yes,
            (Operator::Matches, Some((_, anywhere)))
                if !anywhere.is_match(value) && !may_glob(argument, value) =>
            {
                Verdict::No
            }
            (Operator::Matches, _) => Verdict::Unknown,
            (Operator::Compare(wanted, or_equal), _) => order(&self.subject, value, argument)
                .map_or(Verdict::Unknown, |found| {
                    (found == wanted || (or_equal && found.is_eq())).into()
                }),
            _ if value == argument => Verdict::Yes,
            _ if may_glob(argument, value) => Verdict::Unknown,
            _ => Verdict::No,
        };
        self.arguments
            .iter()
            .map(against)
            .max()
            .unwrap_or(Verdict::No)
    }
}

/// Whether `pattern` could match if `*` were a wildcard.
fn may_glob(pattern: &str, value: &str) -> bool {
    let (Some((start, _)), Some((_, end))) = (pattern.split_once('*'), pattern.rsplit_once('*'))
    else {
        return false;
    };
    value.starts_with(start) && value.ends_with(end)
}

fn order(subject: &str, left: &str, right: &str) -> Option<Ordering> {
    if subject == "registeredAt" {
        let moment = |text: &str| {
            let midnight = || format!("{text}T00:00:00Z").parse().ok();
            text.parse::<jiff::Timestamp>()
                .ok()
                .or_else(|| format!("{text}Z").parse().ok())
                .or_else(midnight)
        };
        return Some(moment(left)?.cmp(&moment(right)?));
    }
    if let (Ok(left), Ok(right)) = (left.parse::<f64>(), right.parse::<f64>()) {
        return left.partial_cmp(&right);
    }
    let version = |text: &str| {
        text.split('.')
            .map(|part| part.parse::<u64>().ok())
            .collect::<Option<Vec<_>>>()
    };
    Some(version(left)?.cmp(&version(right)?))
}

fn spaced<'a, O>(
    inner: impl Parser<&'a str, O, winnow::error::ContextError>,
) -> impl Parser<&'a str, O, winnow::error::ContextError> {
    delimited(multispace0, inner, multispace0)
}

fn keyword<'a>(word: &'static str) -> impl Parser<&'a str, &'a str, winnow::error::ContextError> {
    terminated(
        Caseless(word),
        not(one_of(|c: char| c.is_alphanumeric() || c == '_')),
    )
}

fn chain(input: &mut &str, depth: usize) -> Result<Node> {
    let first = operand(input, depth)?;
    let joiner = alt((
        alt(("&&", keyword("and"))).value(Joiner::And),
        alt(("||", keyword("or"))).value(Joiner::Or),
    ));
    let rest = repeat(
        0..,
        (spaced(joiner), |input: &mut &str| operand(input, depth)),
    )
    .parse_next(input)?;
    Ok(Node::Chain(Box::new(first), rest))
}

fn operand(input: &mut &str, depth: usize) -> Result<Node> {
    if depth > MAX_DEPTH {
        return fail.parse_next(input);
    }
    let negation = preceded(spaced(alt(("!", keyword("not")))), |input: &mut &str| {
        operand(input, depth + 1)
    });
    let group = delimited('(', spaced(|input: &mut &str| chain(input, depth + 1)), ')');
    alt((
        negation.map(|inner| Node::Not(Box::new(inner))),
        group,
        test.map(Node::Test),
    ))
    .parse_next(input)
}

fn test(input: &mut &str) -> Result<Test> {
    let subject = take_while(1.., |c: char| c.is_alphanumeric() || ":._-/\\".contains(c))
        .parse_next(input)?;
    let spelling = alt((
        take_while(1..=2, ['=', '!', '<', '>', '~']).verify(|s: &str| s != "!"),
        word,
    ));
    let (operator, negated) =
        preceded(multispace0, spelling.verify_map(operator)).parse_next(input)?;
    let list = alt((
        delimited('[', separated(1.., spaced(item), ','), ']'),
        delimited('(', separated(1.., spaced(item), ','), ')'),
    ));
    let arguments: Vec<String> = match operator {
        Operator::Exists => Vec::new(),
        Operator::In => preceded(multispace0, list).parse_next(input)?,
        _ => vec![preceded(multispace0, alt((quoted, bare))).parse_next(input)?],
    };

    let compile = |pattern: &str| RegexBuilder::new(pattern).size_limit(1 << 18).build().ok();
    let pattern = arguments.first().filter(|_| operator == Operator::Matches);
    let pattern =
        pattern.and_then(|text| Some((compile(&format!("^(?:{text})$"))?, compile(text)?)));
    Ok(Test {
        subject: subject.to_owned(),
        operator,
        negated,
        arguments,
        pattern,
    })
}

fn word<'a>(input: &mut &'a str) -> Result<&'a str> {
    take_while(1.., |c: char| {
        c.is_ascii_alphabetic() || c == '_' || c == '!'
    })
    .parse_next(input)
}

fn operator(spelling: &str) -> Option<(Operator, bool)> {
    Some(match spelling.to_ascii_lowercase().as_str() {
        "==" | "equals" => (Operator::Equals, false),
        "!=" | "not_equals" => (Operator::Equals, true),
        ">" | "greater_than" => (Operator::Compare(Ordering::Greater, false), false),
        ">=" | "greater_than_equal" => (Operator::Compare(Ordering::Greater, true), false),
        "<" | "less_than" => (Operator::Compare(Ordering::Less, false), false),
        "<=" | "less_than_equal" => (Operator::Compare(Ordering::Less, true), false),
        "exists" => (Operator::Exists, false),
        "!exists" | "not_exists" => (Operator::Exists, true),
        "in" => (Operator::In, false),
        "!in" | "not_in" => (Operator::In, true),
        "=~" | "matches" => (Operator::Matches, false),
        "!~" | "not_matches" => (Operator::Matches, true),
        _ => return None,
    })
}

fn quoted(input: &mut &str) -> Result<String> {
    let either = alt((
        delimited('\'', take_till(0.., '\''), '\''),
        delimited('"', take_till(0.., '"'), '"'),
    ));
    either.map(str::to_owned).parse_next(input)
}

fn item(input: &mut &str) -> Result<String> {
    alt((
        quoted,
        take_till(1.., [',', ']', ')']).map(|text: &str| text.trim().to_owned()),
    ))
    .parse_next(input)
}

/// Runs to a space, a joiner, or a bracket that it did not open: patterns may hold brackets of
/// their own.
fn bare(input: &mut &str) -> Result<String> {
    let mut open = 0usize;
    let ends = |&(at, c): &(usize, char)| {
        let closes_outer = c == ')' && open == 0;
        open = if c == '(' {
            open + 1
        } else {
            open.saturating_sub(usize::from(c == ')'))
        };
        closes_outer
            || c.is_whitespace()
            || input[at..].starts_with("&&")
            || input[at..].starts_with("||")
    };

    let (argument, rest) = input.split_at(
        input
            .char_indices()
            .find(ends)
            .map_or(input.len(), |(at, _)| at),
    );
    if argument.is_empty() {
        return fail.parse_next(input);
    }
    *input = rest;
    Ok(argument.to_owned())
}
