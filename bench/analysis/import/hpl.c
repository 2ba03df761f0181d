/* The output of HPL: netlib's, HPC Challenge's, and the builds of NVIDIA, AMD and Intel; that of their
 * mixed-precision programs; and the table of Intel's xlinpack. */
#include <ctype.h>
#include <float.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "bench/analysis/import/formats.h"
#include "common/base.h"

#define RESIDUAL_THRESHOLD 16.0

/* HPL-AI adds the time of the refinement, perhaps its steps, and last the rate that includes it. */
enum { SIZE, BLOCK, GRID_ROWS, GRID_COLUMNS, SECONDS, GIGAFLOPS, REFINEMENT_SECONDS, MOST_COLUMNS = 9 };

/* The state of one job. A log may hold several. */
struct reader {
    json_t *record;
    enum hpl_kind kind;
    size_t first_result;
    json_t *result;   /* the last one, until the next begins */
    bool checked;     /* it has had a residual line */
    bool running;     /* the job has begun, and its last line has not come */
    int mixed_line;   /* the first that shows the program to be a mixed-precision one, or 0 */
    int mention_line; /* the first other line that names such a program, or 0 */
    bool emulated;    /* outlasts the job, since a script sets it once for all */
    bool single_precision;
    bool has_refinement, in_intel_table; /* by the heading */
    struct log residual, sizes;          /* NVIDIA's HPL-MxP prints these lines before the rate */
};

static void close_result(struct reader *reader)
{
    if (reader->result && !reader->checked && result_passed(reader->result)) {
        imported_fail(reader->result,
                      "no residual check follows it: the log is cut off, or the check was off");
        put_text(reader->result, "hint",
                 "run HPL to its end with a positive threshold, such as 16.0, on line 13 of HPL.dat");
    }
    reader->result = NULL;
    reader->checked = false;
}

/* Some programs show only after a result that they are mixed-precision ones, so the whole job is classed. */
static void end_job(struct reader *reader)
{
    close_result(reader);
    const json_t *results = record_results(reader->record);
    bool mixed = reader->kind == HPL_AS_LOGGED ? reader->mixed_line > 0 : reader->kind == HPL_AS_MIXED;
    for (size_t i = reader->first_result; mixed && i < json_array_size(results); i++)
        put_all(json_array_get(results, i), json_pack("{ss ss sb}", "benchmark", "linpack-mxp", "arithmetic",
                                                      "mixed", "counts_as_rmax", false));
    if (reader->mixed_line)
        imported_warn(reader->record, "line %d is that of a mixed-precision program, %s", reader->mixed_line,
                      mixed ? "so this job's runs are no Rmax"
                            : "but --as makes this job's runs count as FP64");
    else if (reader->mention_line && reader->kind == HPL_AS_LOGGED)
        imported_warn(reader->record,
                      "line %d names a mixed-precision program, but is not its output, so this job is "
                      "read as FP64; --as linpack-mxp overrules that",
                      reader->mention_line);
    *reader = (struct reader){reader->record, reader->kind, .first_result = json_array_size(results),
                              .emulated = reader->emulated};
}

/* "WR11C2R4", or NVIDIA's "WC0", after whatever a launcher has put before the line. */
static const char *find_variant_code(const char *line)
{
    for (const char *at = line; (at = strchr(at, 'W')); at++) {
        const char *digit = at + 1 + (at[1] == 'R' || at[1] == 'C');
        if ((at == line || !isalnum((unsigned char)at[-1])) && isdigit((unsigned char)*digit))
            return at;
    }
    return NULL;
}

/* Catches a line that other output has broken into. The time has two decimals, and the rate four digits. */
static bool rate_agrees_with_time(const double *columns)
{
    double n = columns[SIZE], seconds = (2.0 / 3 * n * n * n + 1.5 * n * n) / (columns[GIGAFLOPS] * 1e9);
    return !(fabs(seconds - columns[SECONDS]) > 0.01 + 0.02 * seconds);
}

static void add_result(struct reader *reader, const char *variant, const double *columns, int line)
{
    close_result(reader);
    json_t *result = reader->result =
        imported_result(reader->record, "linpack", reader->emulated ? "emulated" : variant,
                        reader->single_precision ? PRECISION_FP32 : PRECISION_FP64, UNIT_FLOPS,
                        columns[GIGAFLOPS] * 1e9, line);
    put_flag(result, "counts_as_rmax",
             !reader->emulated && !reader->single_precision && result_passed(result));
    if (reader->emulated)
        put_text(result, "arithmetic", "emulated");
    json_object_set_new(field(result, "parameters"), "size", count_or_null(columns[SIZE]));
    if (!isnan(columns[BLOCK]))
        put_all(field(result, "parameters"),
                json_pack("{so s[oo]}", "block", count_or_null(columns[BLOCK]), "grid",
                          count_or_null(columns[GRID_ROWS]), count_or_null(columns[GRID_COLUMNS])));
    put_number(result, "seconds", columns[SECONDS] > 0 ? columns[SECONDS] : NAN);
    if (columns[GIGAFLOPS] == 0 && (columns[SIZE] == 0 || columns[SECONDS] == 0))
        result_set_unpassed(result, "skipped", "the problem is empty, or too small to time", NULL);
    else if (!rate_agrees_with_time(columns))
        imported_fail(result, "its rate does not follow from its N and its time: the line is damaged");
}

static bool read_result(struct reader *reader, const struct log *log)
{
    const char *code = find_variant_code(log->line);
    if (!code)
        return false;
    int code_length = (int)strcspn(code, " ");
    double columns[MOST_COLUMNS] = {[GIGAFLOPS] =
                                        NAN}; /* flopmark-hpl prints "none" there for a wrong answer */
    int count = read_numbers(code + code_length, columns, MOST_COLUMNS);
    if (count < (strstr(code, " none") ? GIGAFLOPS : GIGAFLOPS + 1))
        return false;
    bool refined = count > REFINEMENT_SECONDS + 1 && (reader->has_refinement || reader->mixed_line);
    if (refined) {
        reader->mixed_line = reader->mixed_line ? reader->mixed_line : log->line_number;
        columns[SECONDS] += columns[REFINEMENT_SECONDS];
        columns[GIGAFLOPS] = columns[count - 1];
    }
    add_result(reader, "hpl", columns, log->line_number);
    put_text(field(reader->result, "parameters"), "code", phrase("%.*s", code_length, code).text);
    if (isnan(columns[SECONDS]) || (reader->has_refinement && !refined))
        imported_fail(reader->result, "it lacks a column of its heading: the line is damaged");
    return true;
}

/* HPL 1.0 has three residuals, and all must pass. The log goes by its own threshold, so a residual is held
 * against the standard one as well. */
static void judge_residual(struct reader *reader, double residual, bool failed)
{
    json_t *check = ensure_object(reader->result, "check");
    put_number(check, "residual", fmax(residual, field_number(check, "residual")));
    put_number(check, "threshold", RESIDUAL_THRESHOLD);
    reader->checked = true;
    if (failed || !(residual >= 0 && residual < RESIDUAL_THRESHOLD))
        imported_fail(reader->result, phrase("the scaled residual is %.9g, %s", residual,
                                             failed ? "and the log says FAILED" : "which is not under 16")
                                          .text);
}

static void read_residual(struct reader *reader, const struct log *log)
{
    const char *formula = strstr(log->line, "||Ax-b||");
    bool failed = strstr(log->line, "FAILED");
    if (!formula || (!failed && !strstr(log->line, "PASSED")))
        return;
    if (reader->result)
        judge_residual(reader, number_after(formula, "="), failed);
    else
        imported_warn(reader->record, "line %d: a residual without a readable result line is left out",
                      log->line_number);
}

/* The block that NVIDIA's HPL-MxP ends with. Its second rate, "LU GFLOPS", leaves out the refinement. */
static bool read_mixed_summary(struct reader *reader, const struct log *log)
{
    const char *line = log->line, *sizes = reader->sizes.line;
    if (strstr(line, "(EPS *") && reader->mixed_line) {
        reader->residual = *log;
    } else if (strstr(line, "NPROW =") && strstr(line, "NB =")) {
        reader->sizes = *log;
    } else if (strstr(line, "GFLOPS =") && !strstr(line, "LU GFLOPS") && *sizes && reader->mixed_line) {
        const double columns[] = {number_after(sizes, "N ="),
                                  number_after(sizes, "NB ="),
                                  number_after(sizes, "NPROW ="),
                                  number_after(sizes, "NPCOL ="),
                                  NAN,
                                  number_after(line, "GFLOPS =")};
        add_result(reader, "hpl", columns, log->line_number);
        if (!strstr(line, "per GPU"))
            imported_fail(reader->result, "the line is cut off");
        read_residual(reader, &reader->residual);
        close_result(reader);
        *reader->residual.line = *reader->sizes.line = '\0';
        reader->running = false;
    } else {
        return false;
    }
    return true;
}

/* Size, LDA, alignment, time, rate, residual, scaled residual and, in later versions, "pass". */
static bool read_intel_row(struct reader *reader, const struct log *log)
{
    const char *prefix_end = strrchr(log->line, ':');
    double row[7];
    if (!reader->in_intel_table || read_numbers(prefix_end ? prefix_end + 1 : log->line, row, 7) < 7)
        return false;
    add_result(reader, "xlinpack", (double[]){row[0], NAN, NAN, NAN, row[3], row[4]}, log->line_number);
    judge_residual(reader, row[6], after(log->line, "fail"));
    return true;
}

static void read_norms(json_t *result, const char *line)
{
    static const char *const norms[][2] = {
        {"||A||_oo .", "norm_a"}, {"||x||_oo .", "norm_x"}, {"||b||_oo .", "norm_b"}};
    for (size_t i = 0; i < COUNT_OF(norms); i++)
        if (strstr(line, norms[i][0]))
            put_number(ensure_object(result, "check"), norms[i][1], number_after(line, norms[i][0]));
}

/* The log names no time zone, so neither does the record. */
static void read_start_time(json_t *record, const char *text)
{
    struct tm time = {0};
    char started[64];
    if (!field_text(record, "started", NULL) && strptime(text, " %a %b %d %T %Y", &time) &&
        strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%S", &time))
        put_text(record, "started", started);
}

static void name_program(json_t *record, const char *text)
{
    const char *end = strstr(text, "  ");
    if (!field(record, "source.program"))
        put_text(field(record, "source"), "program", phrase("%.*s", end ? (int)(end - text) : 40, text).text);
}

static void read_banner(struct reader *reader, const char *line)
{
    static const char *const programs[] = {"HPLinpack ",    "HPL-NVIDIA ",     "rocHPL ",
                                           "flopmark-hpl ", "HPL-MxP-NVIDIA ", "HPL-AI-NVIDIA "};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        const char *banner = strstr(line, programs[i]);
        if (!banner || !isdigit((unsigned char)banner[strlen(programs[i])]))
            continue;
        if (json_array_size(record_results(reader->record)) > reader->first_result)
            end_job(reader);
        name_program(reader->record, banner);
        reader->running = true;
    }
}

/* Each value but 0 picks a scheme. A line that only names the variable changes nothing. */
static void read_emulation(struct reader *reader, const struct log *log)
{
    const char *value = after(log->line, "HPL_EMULATE_DOUBLE_PRECISION");
    if (!value)
        return;
    if (after(value, "from environment variable"))
        value = after(value, "from environment variable");
    value += strspn(value, " =:'\"");
    if (!isdigit((unsigned char)*value))
        return;
    if (*value != '0' && !reader->emulated)
        imported_warn(reader->record, "line %d switches emulated FP64 on, so the runs under it are no Rmax",
                      log->line_number);
    reader->emulated = *value != '0';
}

/* A path or a job may have such a name too. The program's own lines begin with it, after what a launcher has
 * put before them, or go on in a way that no path does. */
static void look_for_mixed_program(struct reader *reader, const struct log *log)
{
    static const char *const names[] = {"HPL-MxP", "HPL MxP", "HPLMXP", "HPL-AI", "HPL_AI", "HPLAI"};
    const char *start = after(log->line, "<stdout>") ? after(log->line, "<stdout>") : log->line;
    start += strspn(start, "0123456789:[], *=-");
    for (size_t i = 0; i < COUNT_OF(names) && !reader->mixed_line; i++) {
        const char *name = strstr(log->line, names[i]), *rest = name ? name + strlen(names[i]) : "";
        bool goes_on = !strncmp(rest, "_pdgesv()", 9) || !strncmp(rest, "-NVIDIA ", 8) ||
                       strstr(rest, " ******") || !strcmp(rest, " performance to report") ||
                       find_variant_code(rest) == rest + strspn(rest, " ");
        if (goes_on || (name == start && *rest == ' '))
            reader->mixed_line = log->line_number;
        else if (name && !reader->mention_line)
            reader->mention_line = log->line_number;
    }
}

/* A build for FP32 prints the same table, and its residual passes because it is scaled by this epsilon. */
static void read_epsilon(struct reader *reader, const struct log *log)
{
    reader->single_precision = number_after(log->line, "taken to be") > 2 * DBL_EPSILON;
    if (reader->single_precision)
        imported_warn(reader->record, "line %d: eps is not that of FP64, so this job's runs are no Rmax",
                      log->line_number);
}

/* Such a line shows that a run began. Its rate is no result. */
static bool is_progress(const char *line)
{
    return (strstr(line, "Prog=") && strstr(line, "N_left=")) ||
           (strstr(line, "Column=") && strstr(line, "Fraction="));
}

static bool read_heading(struct reader *reader, const char *line)
{
    bool intel = strstr(line, "LDA") && strstr(line, "Residual(norm)");
    if (!intel && !(strstr(line, "T/V") && after(line, "Gflops")))
        return false;
    if (intel)
        name_program(reader->record, "Intel LINPACK");
    close_result(reader);
    reader->in_intel_table = intel;
    reader->has_refinement = after(line, "Gflops_IRS");
    return true;
}

static void read_line(struct reader *reader, const struct log *log)
{
    const char *line = log->line, *text;
    if (strstr(line, "HPL") || strstr(line, "flopmark-hpl")) {
        read_banner(reader, line);
        read_emulation(reader, log);
        look_for_mixed_program(reader, log);
    }
    if (read_mixed_summary(reader, log)) {
        name_program(reader->record, "HPL");
    } else if (read_heading(reader, line) || read_result(reader, log) || read_intel_row(reader, log) ||
               is_progress(line)) {
        name_program(reader->record, "HPL");
        reader->running = true;
    } else if (strstr(line, "||Ax-b||")) {
        read_residual(reader, log);
    } else if ((text = strstr(line, "start time")) && reader->result) {
        read_start_time(reader->record, text + strlen("start time"));
    } else if (strstr(line, "(eps) is taken to be")) {
        read_epsilon(reader, log);
    } else if (strstr(line, "End of Tests") ||
               (reader->in_intel_table && strstr(line, "Performance Summary"))) {
        end_job(reader);
    } else if (reader->result) {
        read_norms(reader->result, line);
    }
}

void read_hpl(struct log log, enum hpl_kind kind, json_t *record)
{
    struct reader reader = {.record = record, .kind = kind};
    const json_t *results = record_results(record);
    while (json_array_size(results) <= MAX_IMPORTED && log_next_line(&log))
        read_line(&reader, &log);
    if (reader.running)
        imported_warn(record, "line %d: the log is cut off before its end; %s", log.line_number,
                      json_array_size(results) ? "a run that did not finish is left out" : "no run finished");
    else if (field(record, "source.program") && !json_array_size(results))
        imported_warn(record, "line %d: the log ends without a result", log.line_number);
    if (json_array_size(results) > reader.first_result)
        end_job(&reader);
}
