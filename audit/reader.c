#include "audit/reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "audit/sshkey.h"
#include "audit/sshsig.h"
#include "common/cleanup.h"

static bool adopt_decoder_finding(struct log_reader *log)
{
    return found_also(&log->finding, &log->decoder.finding);
}

static bool out_of_order(struct log_reader *log, const struct frame *frame)
{
    return frames_reject(&log->frames, frame, "cannot stand at this place in a log");
}

static bool read_leading_frame(struct log_reader *log, enum frame_kind kind, struct frame *frame)
{
    if (!frames_next(&log->frames, &log->decoder.memory, frame))
        return found(&log->finding, VERDICT_UNREADABLE, 0,
                     "it is cut off before its first signature");
    return frame->kind == kind || out_of_order(log, frame);
}

static bool check_certificate(struct log_reader *log, const struct frame *header,
                              const struct frame *certificate)
{
    enum sshsig_result result =
        sshsig_verify(certificate->body, LOG_NAMESPACE, header->body, &log->signer);

    if (result == SSHSIG_UNSUPPORTED_KEY) {
        AUTO_FREE char *flaw = sshkey_flaw(log->signer);

        return found(&log->finding, VERDICT_UNREADABLE, 0, "it is signed with %s", flaw);
    }
    return result == SSHSIG_GOOD ||
           frames_reject(&log->frames, certificate, "is not a signature of this header");
}

bool log_open(struct log_reader *log, const char *path)
{
    return log_open_stream(log, fopen(path, "rbe"));
}

bool log_open_stream(struct log_reader *log, FILE *file)
{
    struct frame header, certificate;

    *log = (struct log_reader){.frames.finding = &log->finding, .ended = true};
    log->frames.file = file;
    if (!log->frames.file)
        return found(&log->finding, VERDICT_UNREADABLE, 0, "cannot open it: %m");
    if (!frames_begin(&log->frames) || !read_leading_frame(log, FRAME_HEADER, &header) ||
        !read_leading_frame(log, FRAME_CERTIFICATE, &certificate) ||
        !check_certificate(log, &header, &certificate))
        return false;
    if (!decoder_add_header(&log->decoder, log->frames.format, header.body))
        return adopt_decoder_finding(log);
    log->header = log->decoder.header;
    memcpy(log->epoch_key, log->header->run_key.data, sizeof(log->epoch_key));
    log->ended = false;
    return true;
}

/* The body of a checkpoint or a seal is a payload, then its signature by the epoch's key. */
static bool check_signature(struct log_reader *log, const struct frame *frame, struct span *payload)
{
    AUTO_BUF struct buf message = {0};
    struct span signature = frame->body;

    if (signature.len < crypto_sign_BYTES ||
        !span_take(&signature, signature.len - crypto_sign_BYTES, payload))
        return false;
    add_signed_message(&message, &log->frames.chain_before, frame->kind, *payload);
    return !crypto_sign_verify_detached(signature.data, message.data, message.len, log->epoch_key);
}

static bool accept_checkpoint(struct log_reader *log, const struct frame *frame)
{
    struct span next_key;

    if (!check_signature(log, frame, &next_key) || next_key.len != sizeof(log->epoch_key))
        return found(&log->finding, VERDICT_ALTERED, log->signed_events + 1,
                     "the signature at byte %" PRIu64 " is wrong: record %" PRIu64
                     " or one up to record %" PRIu64 " is not what was signed",
                     log->frames.frame_start, log->signed_events + 1, log->frames.events);
    memcpy(log->epoch_key, next_key.data, next_key.len);
    log->signed_events = log->frames.events;
    /* Content that the decoder did not understand counts now that it is known to be signed. */
    adopt_decoder_finding(log);
    return true;
}

static void accept_seal(struct log_reader *log, const struct frame *frame)
{
    struct span payload;

    if (!check_signature(log, frame, &payload))
        frames_reject(&log->frames, frame, "has a wrong signature");
    else if (!log->decoder.finding.verdict && !decoder_add_seal(&log->decoder, payload))
        adopt_decoder_finding(log);
    if (frames_end(&log->frames) && !log->finding.verdict)
        log->seal = log->decoder.seal;
}

/* After content that is not understood, only signatures are checked: "altered" would outrank it. */
static bool accept_event(struct log_reader *log, const struct frame *frame)
{
    struct event event;

    if (log->decoder.finding.verdict)
        return true;
    if (decoder_add_event(&log->decoder, frame, &log->epoch_memory, &event))
        VEC_PUSH(&log->epoch, event);
    return log->decoder.finding.verdict != VERDICT_ALTERED || adopt_decoder_finding(log);
}

/* Reads up to and including the next checkpoint, and returns whether that signs the epoch. */
static bool read_epoch(struct log_reader *log)
{
    size_t events = 0, bytes = 0;
    struct frame frame;

    while (frames_next(&log->frames, &log->epoch_memory, &frame)) {
        if (frame.kind == FRAME_CHECKPOINT && events)
            return accept_checkpoint(log, &frame);
        if (frame.kind == FRAME_SEAL && !events) {
            accept_seal(log, &frame);
            return false;
        }
        if (frame.kind != FRAME_EVENT || epoch_is_full(events, bytes))
            return out_of_order(log, &frame);
        if (!accept_event(log, &frame))
            return false;
        events++;
        bytes += frame.body.len + frame.opening.len;
    }
    return found(&log->finding, VERDICT_INCOMPLETE, log->signed_events + 1,
                 "it has no seal: the run is still going, was killed, or the log was cut");
}

const struct event *log_next(struct log_reader *log)
{
    while (!log->ended && log->handed_out == log->epoch.len) {
        arena_free(&log->epoch_memory);
        log->epoch.len = log->handed_out = 0;
        log->ended = !read_epoch(log);
    }
    return log->ended ? NULL : &log->epoch.at[log->handed_out++];
}

void log_read_through(struct log_reader *log, const char *path)
{
    if (log_open(log, path))
        while (log_next(log))
            continue;
}

void log_close(struct log_reader *log)
{
    if (log->frames.file)
        fclose(log->frames.file);
    decoder_free(&log->decoder);
    arena_free(&log->epoch_memory);
    free(log->epoch.at);
}
