"""The works that a methods paragraph may cite, by the words with which it cites them."""

REFERENCES = {
    "Bazarevsky et al. 2020": (
        "Bazarevsky V, Grishchenko I, Raveendran K, Zhu T, Zhang F, Grundmann M (2020). BlazePose: "
        "on-device real-time body pose tracking. arXiv:2006.10204."
    ),
    "Bosco et al. 1983": (
        "Bosco C, Luhtanen P, Komi PV (1983). A simple method for measurement of mechanical power in "
        "jumping. Eur J Appl Physiol Occup Physiol 50(2):273-282. doi:10.1007/BF00422166."
    ),
    "Ge et al. 2021": (
        "Ge Z, Liu S, Wang F, Li Z, Sun J (2021). YOLOX: exceeding YOLO series in 2021. arXiv:2107.08430."
    ),
    "Hartley and Sturm 1997": (
        "Hartley RI, Sturm P (1997). Triangulation. Comput Vis Image Underst 68(2):146-157. "
        "doi:10.1006/cviu.1997.0547."
    ),
    "Jiang et al. 2023": (
        "Jiang T, Lu P, Zhang L, Ma N, Han R, Lyu C, Li Y, Chen K (2023). RTMPose: real-time multi-person "
        "pose estimation based on MMPose. arXiv:2303.07399."
    ),
    "Karashchuk et al. 2021": (
        "Karashchuk P, Rupp KL, Dickinson ES, Walling-Bell S, Sanders E, Azim E, Brunton BW, Tuthill JC "
        "(2021). Anipose: a toolkit for robust markerless 3D pose estimation. Cell Rep 36(13):109730. "
        "doi:10.1016/j.celrep.2021.109730."
    ),
    "Prieto et al. 1996": (
        "Prieto TE, Myklebust JB, Hoffmann RG, Lovett EG, Myklebust BM (1996). Measures of postural "
        "steadiness: differences between healthy young and elderly adults. IEEE Trans Biomed Eng "
        "43(9):956-966. doi:10.1109/10.532130."
    ),
    "Winter 2009": (
        "Winter DA (2009). Biomechanics and Motor Control of Human Movement, 4th ed. Wiley. "
        "doi:10.1002/9780470549148."
    ),
    "Zhang 2000": (
        "Zhang Z (2000). A flexible new technique for camera calibration. IEEE Trans Pattern Anal Mach "
        "Intell 22(11):1330-1334. doi:10.1109/34.888718."
    ),
}


def references_in(text: str) -> list[str]:
    """The reference of each work that the text cites, so that the two can't disagree."""
    return [reference for citation, reference in REFERENCES.items() if citation in text]


def software_reference(version: str) -> str:
    """As `CITATION.cff` has it."""
    return f"The surround-rig contributors. surround-rig, version {version}. Software, MIT licence."
