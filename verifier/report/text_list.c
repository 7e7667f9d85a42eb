/* Short items that share lines, so that a report fits a screen. */
#include "verifier/report/text.h"

#define WIDTH ((size_t)100)

void list_add(struct text_list *list, struct span item)
{
    if (list->items++) {
        buf_add_byte(&list->line, list->separator);
        if (list->line.len + item.len + 2 <= WIDTH) {
            buf_add_byte(&list->line, ' ');
        } else {
            show(&list->line);
            buf_format(&list->line, "%*s", list->indent, "");
        }
    }
    buf_add(&list->line, item);
}

void list_end(struct text_list *list)
{
    if (list->items)
        show(&list->line);
    buf_free(&list->line);
}
