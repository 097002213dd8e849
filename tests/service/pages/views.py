"""Parts of a page, found as a user would name them."""


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def part(page, name):
    return page.locator(".node").filter(has=page.get_by_text(name, exact=True))


def running_on(page, name):
    return part(page, name).locator(".chip:not(.sensor, .gone) .name")


def hover_over(page, mark):
    """Plotly takes the pointer on a sheet above its marks."""
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    return page.locator(".hovertext")
