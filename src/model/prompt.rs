//! From a conversation to the tokens and views that the model reads.

use std::{mem, sync::Arc};

use rayon::prelude::*;

use super::{
    Detail, Facts, ImageFacts, Message, ModelError, Part, Role, Task, Token, TokenKind, View, Vocabulary,
    family::Piece,
    template::{Content, Template},
};
use crate::{
    digest::Digest,
    limits::{self, Limit, OverLimit},
};

/// Long text is cut this often, so that its prefill can yield, and resume after an edit.
const SEGMENT_TOKENS: usize = 256;

/// A stretch of prompt that is prefilled in one pass, and after which a checkpoint can lie.
///
/// The shape of a pass alters float sums, so the cuts depend on the prompt alone and never on
/// what is cached. They fall after each view and each marker that ends a turn, or after the opening
/// of the reply where later turns repeat that. All that a template rewrites lies after a cut.
#[derive(Debug)]
pub struct Segment {
    pub tokens: Vec<Token>,
    /// Follows the tokens. The digest is the key of its features.
    pub view: Option<(View, Digest)>,
    /// Covers the prompt up to the end of this segment, pictures and cuts included.
    pub prefix: Digest,
    /// Whether a later prompt can begin as this one does, up to here.
    pub lasts: bool,
}

impl Segment {
    pub fn len(&self) -> usize {
        self.tokens.len() + self.view.as_ref().map_or(0, |(view, _)| view.tokens)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct PromptStyle {
    pub detail: Detail,
    /// A conversation may think and go on. A reading of a value does neither.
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
    /// What follows the marker that ends a question, both to open its reply and in later turns.
    opening: Vec<Token>,
}

impl Prompter {
    pub fn new(facts: &Facts, vocabulary: Arc<Vocabulary>, most_tokens: usize) -> Result<Self, ModelError> {
        let [start, end] = vocabulary.start_and_end();
        let template = Template::new(&facts.chat_template, [&start, &end])?;
        Ok(Self {
            opening: lasting_opening(&template, &vocabulary).unwrap_or_default(),
            template,
            images: facts.images.clone(),
            identity: facts.identity,
            length: Limit::new("tokens in a prompt (raise `context` for more)", most_tokens),
            vocabulary,
        })
    }

    /// At least one segment, and none of them empty.
    pub fn prompt(&self, messages: &[Message], style: PromptStyle) -> Result<Vec<Segment>, PromptError> {
        self.lay_out(messages, style, "")
    }

    /// The prompt for a typed question, and the words with which it begins the model's reply.
    pub fn prompt_for(
        &self,
        task: &Task<'_>,
        messages: &[Message],
        detail: Detail,
    ) -> Result<(Vec<Segment>, &'static str), PromptError> {
        let manner = self.images.manner(task);
        let messages = task.put(messages, &manner.instruction, |crop| self.images.show(crop, task));
        let segments =
            self.lay_out(&messages, PromptStyle { detail, conversation: false }, manner.opening)?;
        Ok((segments, manner.opening))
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

        let mut cutter = Cutter { prompter: self, segments: Vec::new(), tokens: Vec::new(), length: 0 };
        let mut text = texts.next().unwrap_or_default().to_owned();
        for (picture, following) in pictures.into_iter().zip(texts) {
            let pieces = self.images.lay_out(picture, style.detail);
            let sources: Vec<_> = pieces.iter().filter_map(Piece::view).map(|view| &view.source).collect();
            // Pictures keep their digests, so this hashes a frame's tiles side by side for their keys.
            sources.par_iter().for_each(|source| _ = source.digest());
            for piece in pieces {
                match piece {
                    Piece::Text(more) => text.push_str(&more),
                    Piece::View(view) => {
                        limits::IMAGE_TOKENS.check(view.tokens).map_err(|_| too_thin(&view))?;
                        cutter.push_text(&mem::take(&mut text), true)?;
                        cutter.push_view(view, style.detail)?;
                    }
                }
            }
            text.push_str(following);
        }
        cutter.push_text(&(text + opening), style.conversation)?;
        cutter.cut(None, false);
        if cutter.segments.is_empty() {
            return Err(PromptError::Invalid("the model's chat template wrote nothing".to_owned()));
        }
        Ok(cutter.segments)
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

#[cfg(test)]
impl Prompter {
    /// A prompt's ids as transformers lists them, with a placeholder for each soft token, and its views.
    pub fn spell_out(&self, messages: &[Message], style: PromptStyle) -> (Vec<Token>, Vec<View>) {
        let placeholder = self.vocabulary.find(self.images.placeholder()).unwrap();
        let (mut ids, mut views) = (Vec::new(), Vec::new());
        for segment in self.prompt(messages, style).unwrap() {
            ids.extend(segment.tokens);
            if let Some((view, _)) = segment.view {
                ids.extend(vec![placeholder; view.tokens]);
                views.push(view);
            }
        }
        (ids, views)
    }
}

/// `None` where a template opens a reply in a way that the next turn drops, as thinking models' do.
fn lasting_opening(template: &Template, vocabulary: &Vocabulary) -> Option<Vec<Token>> {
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

struct Cutter<'a> {
    prompter: &'a Prompter,
    segments: Vec<Segment>,
    tokens: Vec<Token>,
    length: usize,
}

impl Cutter<'_> {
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
                // The opening would cost a pass of its own, which reads all the weights for a few tokens.
                let opening = Some(&self.prompter.opening).filter(|it| tokens[index + 1..].starts_with(it));
                turn_end = Some(index + opening.map_or(0, Vec::len));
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

    fn cut(&mut self, view: Option<(View, Digest)>, lasts: bool) {
        if self.tokens.is_empty() && view.is_none() {
            return;
        }
        let before = self.segments.last().map_or(self.prompter.identity, |segment| segment.prefix);
        let prefix = Digest::of(&(before, &self.tokens, view.as_ref().map(|(_, key)| key)));
        self.segments.push(Segment { tokens: mem::take(&mut self.tokens), view, prefix, lasts });
    }
}

#[cfg(test)]
mod tests;
