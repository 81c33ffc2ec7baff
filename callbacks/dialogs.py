def dialog_parts(name, space, scene):
    return {}, []
