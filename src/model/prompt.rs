//! Turns a conversation into the tokens and views that the model reads.

use std::{mem, sync::Arc};

use rayon::prelude::*;

use super::{
    Attempt, Facts, ImageFacts, Message, ModelError, Part, Prefill, Role, Token, TokenKind, View, Vocabulary,
    family::Piece,
    template::{Content, Template},
};
use crate::{
    digest::Digest,
    limits::{self, Limit, OverLimit},
    spec::{Detail, Question},
};

/// The most text tokens in a segment, so that a long prefill can pause, and can resume after an edit.
const SEGMENT_TOKENS: usize = 256;

/// A part of a prompt that is prefilled in one pass, and at whose end the KV cache can be saved.
///
/// The size of a pass changes floating-point sums, so the boundaries depend only on the prompt and never on
/// what is cached. They fall after each view and each end-of-turn marker, or after the reply's header if
/// later turns repeat it. Any text that a template rewrites in a later turn comes after a boundary.
#[derive(Debug)]
pub struct Segment {
    pub tokens: Vec<Token>,
    /// The view that follows the tokens, and its key in the feature cache.
    pub view: Option<(View, Digest)>,
    /// The prefix cache's key: a hash of the prompt so far, with its pictures and segment boundaries.
    pub prefix: Digest,
    /// Whether a later prompt can begin as this one does, up to here.
    pub reusable: bool,
}

impl Segment {
    pub fn len(&self) -> usize {
        self.tokens.len() + self.view.as_ref().map_or(0, |(view, _)| view.tokens)
    }
}

/// The tokens in all of the segments.
pub fn length(segments: &[Segment]) -> usize {
    segments.iter().map(Segment::len).sum()
}

#[derive(Clone, Copy, Debug)]
pub struct PromptStyle {
    pub detail: Detail,
    /// Whether this is a chat, in which the model may think and more turns may follow.
    pub conversation: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum PromptError {
    #[error(transparent)]
    OverLimit(#[from] OverLimit),
    #[error("{0}")]
    Invalid(String),
}

pub struct Prompter {
    template: Template,
    images: ImageFacts,
    identity: Digest,
    vocabulary: Arc<Vocabulary>,
    length: Limit,
    /// The tokens between a question's end marker and its reply. Empty if later turns do not repeat them.
    reply_header: Vec<Token>,
}

impl Prompter {
    pub fn new(facts: &Facts, vocabulary: Arc<Vocabulary>, most_tokens: usize) -> Result<Self, ModelError> {
        let [start, end] = vocabulary.start_and_end();
        let template = Template::new(&facts.chat_template, [&start, &end])?;
        Ok(Self {
            reply_header: stable_reply_header(&template, &vocabulary).unwrap_or_default(),
            template,
            images: facts.images.clone(),
            identity: facts.identity,
            length: Limit::new("tokens in a prompt (raise `context` for more)", most_tokens),
            vocabulary,
        })
    }

    /// Builds a prompt. It has at least one segment, and no segment is empty.
    pub fn prompt(&self, messages: &[Message], style: PromptStyle) -> Result<Vec<Segment>, PromptError> {
        self.lay_out(messages, style, "")
    }

    /// The prompt for a typed question, and the words with which it begins the model's reply.
    pub fn prompt_for(
        &self,
        question: &Question,
        attempt: Attempt,
        messages: &[Message],
        detail: Detail,
    ) -> Result<(Vec<Segment>, Prefill), PromptError> {
        let recipe = self.images.recipe(question);
        let messages = recipe.apply(messages, |crop| self.images.show(crop, question, attempt));
        let segments =
            self.lay_out(&messages, PromptStyle { detail, conversation: false }, recipe.prefill.text)?;
        Ok((segments, recipe.prefill))
    }

    fn lay_out(
        &self,
        messages: &[Message],
        style: PromptStyle,
        opening: &str,
    ) -> Result<Vec<Segment>, PromptError> {
        let contents = messages.iter().map(|message| (message.role, self.contents(message))).collect();
        let rendered = self.template.render(contents, style.conversation).map_err(|error| {
            PromptError::Invalid(format!("the model's chat template refuses these messages: {error}"))
        })?;
        let pictures: Vec<_> = messages.iter().flat_map(|m| &m.parts).filter_map(Part::image).collect();
        let mut texts = rendered.split(self.images.placeholder());
        if texts.clone().count() != pictures.len() + 1 {
            let why =
                "the model's chat template has no place for an image there: put images in user messages";
            return Err(PromptError::Invalid(why.to_owned()));
        }

        let mut segmenter = Segmenter { prompter: self, segments: Vec::new(), tokens: Vec::new(), length: 0 };
        let mut text = texts.next().unwrap_or_default().to_owned();
        for (picture, following) in pictures.into_iter().zip(texts) {
            let pieces = self.images.lay_out(picture, style.detail);
            let sources: Vec<_> = pieces.iter().filter_map(Piece::view).map(|view| &view.source).collect();
            // A picture caches its digest, so this hashes all tiles in parallel before their keys are needed.
            sources.par_iter().for_each(|source| _ = source.digest());
            for piece in pieces {
                match piece {
                    Piece::Text(more) => text.push_str(&more),
                    Piece::View(view) => {
                        limits::IMAGE_TOKENS.check(view.tokens).map_err(|_| too_thin(&view))?;
                        segmenter.push_text(&mem::take(&mut text), true)?;
                        segmenter.push_view(view, style.detail)?;
                    }
                }
            }
            text.push_str(following);
        }
        segmenter.push_text(&(text + opening), style.conversation)?;
        segmenter.cut(None, false);
        if segmenter.segments.is_empty() {
            return Err(PromptError::Invalid("the model's chat template wrote nothing".to_owned()));
        }
        Ok(segmenter.segments)
    }

    fn contents(&self, message: &Message) -> Vec<Content> {
        // Neighbouring texts are joined first, or two halves of a marker could meet in the template.
        let runs = message.parts.chunk_by(|a, b| a.text().is_some() && b.text().is_some());
        runs.map(|run| match run {
            [Part::Image(_)] => Content::Image,
            texts => {
                let text: String = texts.iter().filter_map(Part::text).collect();
                Content::Text(self.vocabulary.escape(&text, self.images.placeholder()))
            }
        })
        .collect()
    }
}

/// Finds the tokens that start a reply. Returns `None` if the next turn drops them, as thinking models do.
fn stable_reply_header(template: &Template, vocabulary: &Vocabulary) -> Option<Vec<Token>> {
    let render = |roles: &[Role]| {
        let messages = roles.iter().map(|&role| (role, vec![Content::Text("Hello".to_owned())]));
        Some(vocabulary.tokenize_rendered(&template.render(messages.collect(), true).ok()?))
    };
    let (first, second) = (render(&[Role::User])?, render(&[Role::User, Role::Assistant, Role::User])?);
    let end = first.iter().rposition(|&token| vocabulary.kind(token) == TokenKind::End)?;
    second.starts_with(&first).then(|| first[end + 1..].to_vec())
}

fn too_thin(view: &View) -> PromptError {
    let ((width, height), tokens, most) = (view.source.size(), view.tokens, limits::IMAGE_TOKENS.most);
    PromptError::Invalid(format!(
        "a {width}x{height} image is too thin: it would take {tokens} tokens in one view, and the limit is {most}"
    ))
}

struct Segmenter<'a> {
    prompter: &'a Prompter,
    segments: Vec<Segment>,
    tokens: Vec<Token>,
    length: usize,
}

impl Segmenter<'_> {
    fn push_text(&mut self, rendered: &str, cut_at_last_turn: bool) -> Result<(), OverLimit> {
        let vocabulary = &self.prompter.vocabulary;
        let ends_turn = |token| vocabulary.kind(token) == TokenKind::End;
        let tokens = vocabulary.tokenize_rendered(rendered);
        self.grow(tokens.len())?;
        let uncut = tokens.iter().rposition(|&token| ends_turn(token)).filter(|_| !cut_at_last_turn);
        let mut turn_end = None;
        for (index, &token) in tokens.iter().enumerate() {
            self.tokens.push(token);
            if ends_turn(token) && Some(index) != uncut {
                // The header joins this segment, since a pass of its own would read all weights for a few
                // tokens.
                let header =
                    Some(&self.prompter.reply_header).filter(|it| tokens[index + 1..].starts_with(it));
                turn_end = Some(index + header.map_or(0, Vec::len));
            }
            if self.tokens.len() == SEGMENT_TOKENS || turn_end == Some(index) {
                self.cut(None, true);
            }
        }
        Ok(())
    }

    fn push_view(&mut self, view: View, detail: Detail) -> Result<(), OverLimit> {
        self.grow(view.tokens)?;
        let key = Digest::of(&(self.prompter.identity, detail, &view));
        self.cut(Some((view, key)), true);
        Ok(())
    }

    fn grow(&mut self, tokens: usize) -> Result<(), OverLimit> {
        self.length += tokens;
        self.prompter.length.check(self.length)
    }

    fn cut(&mut self, view: Option<(View, Digest)>, reusable: bool) {
        if self.tokens.is_empty() && view.is_none() {
            return;
        }
        let before = self.segments.last().map_or(self.prompter.identity, |segment| segment.prefix);
        let prefix = Digest::of(&(before, &self.tokens, view.as_ref().map(|(_, key)| key)));
        self.segments.push(Segment { tokens: mem::take(&mut self.tokens), view, prefix, reusable });
    }
}

#[cfg(test)]
mod tests;
