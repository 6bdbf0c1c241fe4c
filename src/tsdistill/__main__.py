"""``python -m tsdistill``, which is the ``tsdistill`` command."""

from tsdistill._command import main

if __name__ == "__main__":
    main()
