/* `update` and the back substitution, against plain loops on the model. */
#include "tests/support/lu_rig.h"

enum route {
    LOCAL,    /* the slot that factored the panel */
    SPLIT,    /* the same, with the columns shared by two queues at once */
    ACCEPTED, /* another slot, through host memory */
    PEER,     /* another slot, from that of a second logical device */
    SPARE_U,  /* no swap, and U in spare rows below */
    U_ABOVE,  /* no swap, and U above the rows, with a gap */
    FAR,      /* LOCAL, past entry 2^31 of the matrix */
    EMULATED, /* LOCAL, from INT8 products */
};

struct update_case {
    int64_t height, width, columns;
    enum route route;
};

enum { FAR_MARGIN = 47000, GAP = 3 };

static void update_model(struct rig *rig, const struct host_panel *p, const struct lu_update *u)
{
    int64_t height = p->panel.height, width = p->panel.width;
    int32_t *origins = host_panel_origins(p);
    double *x = must_allocate((size_t)height, sizeof *x);
    for (int64_t j = u->columns.first; j < u->columns.first + u->columns.count; j++) {
        for (int64_t i = 0; i < height; i++) {
            int64_t from = u->swap ? origins[i] : i;
            x[i] = *rig_at(rig, from < width ? u->u_row + from : u->first_row + from - width, j);
        }
        for (int64_t k = 0; k < width; k++)
            for (int64_t i = k + 1; i < height; i++)
                x[i] -= p->values[i + k * p->stride] * x[k];
        for (int64_t i = 0; i < height; i++)
            *rig_at(rig, i < width ? u->u_row + i : u->first_row + i - width, j) = x[i];
    }
    free(x);
    free(origins);
}

static void fetch_from_peer(struct rig *rig, const struct lu_shape *shape, const struct host_panel *p)
{
    struct error err = {0};
    struct device *peer = tested_open_another(0);
    struct matrix *a = rig->lu->allocate(peer, shape, &err);
    assert_ok(a, err);
    rig->lu->write_panel(tested.backend->queue(peer, QUEUE_UPLOAD), a, p->panel, p->source);
    assert_ok(tested.backend->finish(peer, &err), err);
    if (rig->lu->panel_span) {
        struct span from = rig->lu->panel_span(a, p->panel);
        tested.backend->copy(tested.upload, rig->lu->panel_span(rig->a, p->panel).memory, from.memory,
                             from.bytes);
    } else {
        rig->lu->write_panel(tested.upload, rig->a, p->panel, p->source);
    }
    tested_finish();
    rig->lu->release(a);
    tested.backend->close(peer);
}

static void send_to_other_slot(struct rig *rig, const struct lu_shape *shape, struct host_panel *p,
                               enum route route)
{
    p->panel.slot = 0;
    if (route == PEER)
        fetch_from_peer(rig, shape, p);
    else
        rig->lu->write_panel(tested.upload, rig->a, p->panel, p->source);
    tested_finish();
    rig->lu->accept_panel(tested.urgent, rig->a, p->panel);
    tested_finish();
}

static void enqueue_update(struct rig *rig, struct lu_update u, enum route route)
{
    if (route == SPLIT) {
        struct lu_update ahead = u;
        ahead.columns.count /= 3;
        u.columns =
            (struct range){u.columns.first + ahead.columns.count, u.columns.count - ahead.columns.count};
        rig->lu->update(tested.urgent, rig->a, &ahead);
    }
    rig->lu->update(tested.bulk, rig->a, &u);
}

static void updates(void **state)
{
    const struct update_case *c = *state;
    skip_unless(tested.fast ||
                (c->route != FAR && c->height * c->width * (c->width + c->columns) < 200000000));
    int64_t margin = c->route == FAR ? FAR_MARGIN : 0, row = margin + 5, column = margin + 3;
    struct lu_shape shape = {c->route == EMULATED ? LU_EMULATED : LU_NATIVE,
                             5 + c->height + GAP + 1,
                             3 + c->width + c->columns + 2,
                             2,
                             c->height + 7,
                             c->width + 1,
                             .votes = false};
    struct rig rig = rig_open(shape, margin);
    rig_upload(&rig);
    struct panel panel = {1, c->height, c->width};
    rig.lu->pack_panel(tested.urgent, rig.a, panel, (struct panel_place){row, row + panel.width, column});
    rig.lu->factor_panel(tested.urgent, rig.a, panel);
    struct host_panel p = rig_read_panel(&rig, panel);
    bool swap = c->route != SPARE_U && c->route != U_ABOVE;
    if (!swap || c->route == ACCEPTED || c->route == PEER)
        send_to_other_slot(&rig, &shape, &p, c->route);

    struct lu_update u = {p.panel, row, row + c->width, {column + c->width, c->columns}, swap};
    if (c->route == U_ABOVE)
        u.first_row += GAP;
    if (c->route == SPARE_U) {
        u.first_row = row;
        u.u_row = row + c->height - c->width + GAP;
    }
    enqueue_update(&rig, u, c->route);
    update_model(&rig, &p, &u);
    if (c->route == SPARE_U && c->columns > 0) /* the spare rows may hold anything */
        rig.lu->write_rows(tested.bulk, rig.a, (struct row_set){u.u_row, c->width, NULL}, u.columns,
                           rig_at(&rig, u.u_row, u.columns.first), rig.columns.count);
    rig.lu->store_diagonal(tested.urgent, rig.a, p.panel,
                           (struct panel_place){row, row + p.panel.width, column});
    for (int64_t i = 0; i < c->width; i++)
        for (int64_t j = 0; j < c->width; j++)
            *rig_at(&rig, row + i, column + j) = p.values[i + j * p.stride];
    rig_compare(&rig, (struct range){row, c->height + (swap ? 0 : GAP)}, u.columns, 2e-14 * c->width);
    free(p.source);
    rig_close(&rig);
}

struct substitution_case {
    int64_t rows, width;
};

static void solves_a_triangle(void **state)
{
    const struct substitution_case *c = *state;
    int64_t x_row = c->rows, first = 3, rhs = first + c->width + 1;
    struct rig rig =
        rig_open((struct lu_shape){LU_NATIVE, x_row + c->width + 2, rhs + 2, 2, 16, 16, .votes = false}, 0);
    for (int64_t i = 0; i < c->width; i++)
        *rig_at(&rig, x_row + i, first + i) += 2 + sqrt((double)c->width);
    rig_upload(&rig);
    rig.lu->solve_triangle(tested.urgent, rig.a, (struct range){first, c->width}, x_row, rhs);
    for (int64_t i = c->width - 1; i >= 0; i--) {
        double *x = rig_at(&rig, x_row + i, rhs);
        for (int64_t j = i + 1; j < c->width; j++)
            *x -= *rig_at(&rig, x_row + i, first + j) * *rig_at(&rig, x_row + j, rhs);
        *x /= *rig_at(&rig, x_row + i, first + i);
    }
    rig_compare(&rig, (struct range){x_row, c->width}, (struct range){rhs, 1}, 1e-12);
    rig_close(&rig);
}

static void eliminates(void **state)
{
    const struct substitution_case *c = *state;
    struct range rows = {1, c->rows}, columns = {3, c->width};
    int64_t x_row = c->rows + 2, rhs = c->width + 4;
    struct rig rig =
        rig_open((struct lu_shape){LU_NATIVE, x_row + c->width + 2, rhs + 2, 2, 16, 16, .votes = false}, 0);
    rig_upload(&rig);
    rig.lu->eliminate(tested.bulk, rig.a, rows, columns, x_row, rhs);
    for (int64_t i = rows.first; i < rows.first + rows.count; i++)
        for (int64_t j = 0; j < c->width; j++)
            *rig_at(&rig, i, rhs) -= *rig_at(&rig, i, columns.first + j) * *rig_at(&rig, x_row + j, rhs);
    rig_compare(&rig, rows, (struct range){rhs, 1}, 1e-12);
    rig_close(&rig);
}

#define UPDATES(height, width, columns, route) \
    DEVICE_CASE(updates, update_case, height, width, columns, route)
#define SUBSTITUTES(function, rows, width) DEVICE_CASE(function, substitution_case, rows, width)

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        UPDATES(1, 1, 1, LOCAL),
        UPDATES(9, 1, 4, LOCAL),
        UPDATES(7, 3, 0, LOCAL),
        UPDATES(33, 33, 1, LOCAL),
        UPDATES(100, 17, 61, LOCAL),
        UPDATES(256, 64, 128, LOCAL),
        UPDATES(301, 129, 257, LOCAL),
        UPDATES(20011, 20, 35, LOCAL),
        UPDATES(70, 20, 3001, LOCAL),
        UPDATES(40, 20, 70001, LOCAL),
        UPDATES(1500, 700, 333, LOCAL),
        UPDATES(2300, 2048, 130, LOCAL),
        UPDATES(100, 17, 61, SPLIT),
        UPDATES(700, 130, 1000, SPLIT),
        UPDATES(100, 17, 61, ACCEPTED),
        UPDATES(301, 129, 40, ACCEPTED),
        UPDATES(1500, 700, 33, ACCEPTED),
        UPDATES(100, 33, 61, PEER),
        UPDATES(100, 17, 61, SPARE_U),
        UPDATES(33, 33, 20, SPARE_U),
        UPDATES(301, 129, 257, SPARE_U),
        UPDATES(100, 17, 61, U_ABOVE),
        UPDATES(300, 70, 200, FAR),
        UPDATES(100, 17, 61, EMULATED),
        UPDATES(1500, 512, 777, EMULATED),
        UPDATES(2300, 2048, 130, EMULATED), /* so is the solve for U */
        SUBSTITUTES(solves_a_triangle, 0, 1),
        SUBSTITUTES(solves_a_triangle, 4, 0),
        SUBSTITUTES(solves_a_triangle, 5, 33),
        SUBSTITUTES(solves_a_triangle, 1, 777),
        SUBSTITUTES(eliminates, 1, 1),
        SUBSTITUTES(eliminates, 0, 5),
        SUBSTITUTES(eliminates, 5, 0),
        SUBSTITUTES(eliminates, 301, 33),
        SUBSTITUTES(eliminates, 20011, 17),
        SUBSTITUTES(eliminates, 99, 777),
    };
    return tested_start(argc, argv) ? cmocka_run_group_tests(tests, NULL, NULL) : tested_missing_status();
}
