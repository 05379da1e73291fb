#include "daemon/web/status/html.h"

/*
 * Puts a new page in this one's place every 5 s. Whatever else comes, such as a proxy's error page, or nothing within
 * 5 s, hides the verdict. The stylesheet does that too once a page is 15 s old, for a browser that runs no script.
 */
/* clang-format off */
const char follow_script[] =
    "let timer;"
    "async function follow(){"
        "clearTimeout(timer);"
        "try{"
            /* Without the address's password, which fetch() refuses. */
            "const reply=await fetch(location.origin+location.pathname+'?follow',"
                "{cache:'no-store',signal:AbortSignal.timeout(5000)});"
            "const page=new DOMParser().parseFromString(await reply.text(),'text/html');"
            "if(!reply.ok||!page.querySelector('.followed #verdict'))throw new Error();"
            /* After an upgrade, this page's policy may not allow the new one's parts. */
            "const parts=of=>of.querySelector('style').textContent+of.querySelector('script').textContent;"
            "if(parts(page)!=parts(document))return location.reload();"
            "for(const{id}of document.querySelectorAll('details[open]'))"
                "page.getElementById(id)?.setAttribute('open','');"
            "const focused=document.activeElement?.id;"
            "document.title=page.title;"
            "document.body=document.adoptNode(page.body);"
            "if(focused)document.getElementById(focused)?.focus({preventScroll:true})"
        "}catch{"
            "document.body.classList.add('silent');"
            "document.title=document.querySelector('header b').textContent+': Not answering - hca_exporter'"
        "}"
        "clearTimeout(timer);"
        "timer=setTimeout(follow,5000)"
    "}"
    "timer=setTimeout(follow,5000);"
    /* Browsers slow the timers of a tab that is out of sight. */
    "document.addEventListener('visibilitychange',()=>document.hidden||follow())";
/* clang-format on */
