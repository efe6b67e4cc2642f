//! Prefix checkpoints, in the situations that conversations meet.

use super::*;
use crate::testing::{on_tiny_models, smolvlm};

on_tiny_models!(turns_resume, images_are_encoded_once, a_system_prompt_is_prefilled_once, others_can_cut_in);

#[tokio::test]
async fn all_of_it_on_real_weights() {
    turns_resume(smolvlm()).await;
    images_are_encoded_once(smolvlm()).await;
    a_system_prompt_is_prefilled_once(smolvlm()).await;
    others_can_cut_in(smolvlm()).await;
}

#[derive(Clone, Default)]
struct Chat(Vec<Message>);

impl Chat {
    async fn say(&mut self, infer: &Infer, pictures: &[u32], text: &str) -> Work {
        self.0.extend(Query::about(pictures.iter().map(|&seed| crop(seed)), text).messages);
        let answer = ask_checked(infer, &Query::conversation(self.0.clone())).await;
        // A client may send thoughts back, and a thinking template then drops them.
        let reply = match answer.thoughts.as_str() {
            "" => answer.text,
            thoughts => format!("<think>\n{thoughts}\n</think>\n\n{}", answer.text),
        };
        self.0.push(Message::text(Role::Assistant, reply));
        answer.work
    }

    fn first(&self, turns: usize) -> Self {
        Self(self.0[..2 * turns].to_vec())
    }
}

fn restored(work: Work) -> u32 {
    work.prompt_tokens - work.prefilled_tokens
}

/// How many tokens at a prompt's end the next turn does not repeat: a thinking model's opening.
async fn opening(infer: &Infer) -> u32 {
    let mut chat = Chat::default();
    let first = chat.say(infer, &[], "Hello").await;
    let dropped = first.prompt_tokens.saturating_sub(restored(chat.say(infer, &[], "Bye").await));
    let thinks = infer.settings().model.name.contains("qwen");
    assert!(if thinks { dropped < first.prompt_tokens } else { dropped == 0 }, "{dropped}");
    dropped
}

async fn turns_resume(settings: InferSettings) {
    let infer = Infer::start(settings);
    let opening = opening(&infer).await;
    let mut chat = Chat::default();
    let mut turns = vec![chat.say(&infer, &[], "Name a colour.").await];
    for text in ["Another one?", "And a third?"] {
        let (last, next) = (turns[turns.len() - 1], chat.say(&infer, &[], text).await);
        assert!(restored(next) >= last.prompt_tokens - opening, "only the reply and the new message are new");
        turns.push(next);
    }

    let mut edited = chat.clone();
    edited.0[2] = Message::text(Role::User, "A darker one?");
    let after_edit = restored(edited.say(&infer, &[], "Why?").await);
    assert!((turns[0].prompt_tokens - opening..turns[1].prompt_tokens - opening).contains(&after_edit));
}

async fn images_are_encoded_once(settings: InferSettings) {
    let infer = Infer::start(settings);
    let opening = opening(&infer).await;
    let mut chat = Chat::default();
    let first = chat.say(&infer, &[1], "What is this?").await;
    assert_eq!((first.tiles_encoded, restored(first)), (1, 0));

    let text_after_image = chat.say(&infer, &[], "What colour is it?").await;
    assert_eq!(text_after_image.tiles_encoded, 0);
    assert!(restored(text_after_image) >= first.prompt_tokens - opening);

    let appended = chat.say(&infer, &[2], "And this?").await;
    assert_eq!((appended.tiles, appended.tiles_encoded), (2, 1));
    assert!(restored(appended) >= text_after_image.prompt_tokens - opening);

    let swapped = chat.first(2).say(&infer, &[3], "And this?").await;
    assert_eq!((swapped.prompt_tokens, swapped.tiles_encoded), (appended.prompt_tokens, 1));
    assert!(restored(swapped) >= text_after_image.prompt_tokens - opening);
    assert!(swapped.prefilled_tokens >= 64, "an image of the same size must not pass for the old one");

    let another_question = Chat::default().say(&infer, &[1], "Is it dark?").await;
    assert_eq!(another_question.tiles_encoded, 0);
    assert!(restored(another_question) >= 64, "it resumes from the image's checkpoint");
}

async fn a_system_prompt_is_prefilled_once(settings: InferSettings) {
    let infer = Infer::start(settings);
    let rules: String = (0..40).map(|rule| format!("Rule {rule}: be brief. ")).collect();
    let briefed = || Chat(vec![Message::text(Role::System, rules.clone())]);
    let alone = Chat::default().say(&infer, &[], "Ready?").await;
    let with_rules = briefed().say(&infer, &[], "Ready?").await;
    let first_image = briefed().say(&infer, &[1], "What is this?").await;
    assert!(restored(first_image) + 1 >= with_rules.prompt_tokens - alone.prompt_tokens);
}

async fn others_can_cut_in(settings: InferSettings) {
    let infer = Infer::start(settings);
    let opening = opening(&infer).await;
    let mut chats = [(Chat::default(), 0, "Name a fruit."), (Chat::default(), 0, "Name a river.")];
    for (round, question) in ["What is it?", "Is it red?", "Is it big?"].into_iter().enumerate() {
        for (chat, known, text) in &mut chats {
            let work = chat.say(&infer, &[], text).await;
            assert!(restored(work) >= *known);
            *known = work.prompt_tokens - opening;
        }
        let watch =
            checked(&infer, Request::new(Query::about([crop(1)], question), Origin::Watch)).await.work;
        assert_eq!(
            (watch.tiles_encoded, restored(watch) >= 64),
            if round == 0 { (1, false) } else { (0, true) }
        );
    }
}

#[tokio::test]
async fn a_reply_is_prefilled_while_the_worker_is_idle() {
    let infer = Infer::start(crate::testing::tiny("lfm2-plain", crate::model::EngineKind::Llama));
    let mut query = of_length(Query::about([crop(1)], "Describe it."), 24);
    let first = ask(&infer, &query).await;
    until(&infer, |counters| counters.tokens_prefilled > u64::from(first.work.prompt_tokens)).await;
    query.messages.extend([Message::text(Role::Assistant, first.text), Message::text(Role::User, "More.")]);
    assert!(restored(ask_checked(&infer, &query).await.work) > first.work.prompt_tokens);
}
